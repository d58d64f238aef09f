package wire

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestABurstsBodiesWaitUntilAllHaveBegunOrTheTimeIsUp(t *testing.T) {
	for begin, want := range map[int]time.Duration{3: headStart, 2: longestBurst} {
		synctest.Test(t, func(t *testing.T) {
			group := bursts{sleepUntil: func(when time.Time) { time.Sleep(time.Until(when)) }}
			members := []*burst{group.join(true), group.join(true), group.join(false)}
			for _, b := range members[:begin] {
				b.began()
			}
			began := time.Now()
			if members[0].wait(); time.Since(began) != want {
				t.Errorf("with %d of 3 begun the bodies waited %v, want %v", begin, time.Since(began), want)
			}
			if group.join(false) != nil {
				t.Error("a request that is due alone joined a burst")
			}
		})
	}
}

func TestEveryBodyOfABurstArrivesWhole(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		client := r.serve(t, func(w http.ResponseWriter, q *http.Request) {
			body, _ := io.ReadAll(q.Body)
			say(w, textEvent(fmt.Sprintf("%x", sha256.Sum256(body)))+doneEvent)
		})
		sizes := []int{10, openingBytes, openingBytes + 1, 8 << 20, 100_000}
		var replies sync.WaitGroup
		for i, size := range sizes {
			call := smallCall()
			call.Body, call.MoreDue = bytes.Repeat([]byte("0123456"), size)[:size], i < len(sizes)-1
			replies.Add(1)
			client.Send(t.Context(), call, func(reply *Reply) {
				defer replies.Done()
				if string(reply.Text) != fmt.Sprintf("%x", sha256.Sum256(call.Body)) {
					t.Errorf("a body of %d bytes arrived changed: %+v", size, reply)
				}
			})
		}
		replies.Wait()
	})
}
