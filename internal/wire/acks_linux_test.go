package wire

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"loadcell/internal/record"
)

func pollerOf(client *Client) *poller { return client.transport.(*kernelTransport).poller }

// A probe's tokens come a few milliseconds apart, so that each is read by itself.
func TestAProbeFindsOutWhetherAcknowledgementsCanBeSpared(t *testing.T) {
	for name, noDelay := range map[string]bool{"no delay": true, "Nagle's algorithm": false} {
		client := route{transport: Kernel}.serve(t, raw(func(conn net.Conn, _ *bufio.Reader) {
			_ = conn.(*net.TCPConn).SetNoDelay(noDelay)
			say(conn, streamHead)
			for event := range 32 {
				say(conn, chunked(textEvent(fmt.Sprint(event%10))))
				time.Sleep(2 * time.Millisecond)
			}
			say(conn, chunked(doneEvent)+chunked(""))
		}))
		p, safe := pollerOf(client), false
		// On a busy machine two chunks may come in one read, and the test be skipped.
		for try := 0; !safe && (try < 2 || (noDelay && try < 50)); try++ {
			call := smallCall()
			call.Untimed = true
			if reply := client.Do(t.Context(), call); reply.Chunks != 32 || reply.ErrorKind != "" {
				t.Fatalf("%s: %+v", name, reply)
			}
			p.mu.Lock()
			safe = p.acks.seenNotWaiting
			p.mu.Unlock()
		}
		if safe != noDelay {
			t.Errorf("%s: sparing is taken to be safe: %v", name, safe)
		}
	}
}

func TestOnlySmallSegmentsWithNothingSentBetweenShowAServerThatDoesNotWait(t *testing.T) {
	for name, now := range map[string]unix.TCPInfo{
		"proof":         {State: unix.BPF_TCP_ESTABLISHED, Data_segs_in: 2, Bytes_received: 300},
		"full segments": {State: unix.BPF_TCP_ESTABLISHED, Data_segs_in: 2, Bytes_received: 1600},
		"closing":       {State: unix.BPF_TCP_CLOSE_WAIT, Data_segs_in: 2, Bytes_received: 300},
		"acknowledged":  {State: unix.BPF_TCP_ESTABLISHED, Data_segs_in: 2, Bytes_received: 300, Segs_out: 1},
	} {
		if got := sentUnacknowledged(&unix.TCPInfo{}, &now); got != (name == "proof") {
			t.Errorf("%s was taken for proof: %v", name, got)
		}
	}
}

func TestAFarServerOrAChunkInPiecesIsNeverTested(t *testing.T) {
	for name, c := range map[string]struct{ rttMicros, segmentsEach uint32 }{"steady": {50, 1}, "far": {20_000, 1}, "in pieces": {50, 2}} {
		var test ackTest
		for chunk := range uint32(10) {
			test.look(&unix.TCPInfo{Min_rtt: c.rttMicros, Data_segs_in: chunk * c.segmentsEach}, int(chunk))
		}
		if (test.steady >= steadyChunks) != (name == "steady") {
			t.Errorf("%s: %d steady chunks", name, test.steady)
		}
	}
}

// As behind a balancer whose servers differ: what one connection has shown says nothing of the next.
func TestStreamsThatWaitForAcknowledgementsAreNotHeldAmongOthersThatAre(t *testing.T) {
	const streams, chunks = 2 * fewestStreamsToSpare, 60
	var arrived atomic.Int64
	ended, finish := make(chan struct{}, streams), make(chan struct{})
	client := route{transport: Kernel}.serve(t, raw(func(conn net.Conn, _ *bufio.Reader) {
		nagle := arrived.Add(1)%2 == 0
		_ = conn.(*net.TCPConn).SetNoDelay(!nagle)
		say(conn, streamHead)
		for range chunks {
			say(conn, chunked(textEvent(fmt.Sprint(nagle))))
			time.Sleep(10 * time.Millisecond)
		}
		ended <- struct{}{}
		<-finish
		say(conn, chunked(doneEvent)+chunked(""))
	}))
	p := pollerOf(client)
	p.mu.Lock()
	p.acks.seenNotWaiting = true
	p.mu.Unlock()
	var calls sync.WaitGroup
	began := time.Now()
	for range streams {
		calls.Go(func() { client.Do(t.Context(), smallCall()) })
	}
	for range streams {
		<-ended
	}
	p.mu.Lock()
	delayed := 0
	for _, x := range p.exchanges {
		if nagle := strings.HasPrefix(string(x.stream.reply.Text), "true"); nagle && x.test.stage == passed {
			t.Error("a stream that uses Nagle's algorithm passed its test")
		} else if nagle && x.test.stage > holding {
			delayed++
		}
	}
	p.mu.Unlock()
	close(finish)
	if calls.Wait(); delayed > mostAtRisk+int(time.Since(began)/forgiveEvery) {
		t.Errorf("%d streams had a chunk delayed, want at most %d and one a second", delayed, mostAtRisk)
	}
}

// However a stream ends, and however long its events are, peeking must give each byte once.
func TestHeldBytesAreReadExactlyOnce(t *testing.T) {
	const streams = 2 * fewestStreamsToSpare
	texts := func(id int) (all []string) {
		for i := range 40 + id%7 {
			length := []int{1, 3, 200, 1, 5000, 2, 100_000}[(id+i*i)%(2+id%6)]
			all = append(all, fmt.Sprint(id, ".", i, strings.Repeat("x", length)))
		}
		return all
	}
	for _, secure := range []bool{false, true} {
		var arrived atomic.Int64
		allOpen := [2]chan struct{}{make(chan struct{}), make(chan struct{})}
		client := route{Kernel, secure}.serve(t, func(w http.ResponseWriter, q *http.Request) {
			drain(q.Body)
			var id int
			_, _ = fmt.Sscan(q.Header.Get("X-Request-Id"), &id)
			n := arrived.Add(1)
			if n%streams == 0 {
				close(allOpen[n/streams-1])
			}
			<-allOpen[(n-1)/streams]
			for _, text := range texts(id) {
				say(w, textEvent(text))
				time.Sleep(3 * time.Millisecond)
			}
			if id%3 == 0 {
				panic(http.ErrAbortHandler)
			}
			say(w, doneEvent)
		})
		p := pollerOf(client)
		p.mu.Lock()
		p.acks.seenNotWaiting = true
		p.pool.trusted = true
		p.mu.Unlock()
		for range 2 { // the second time on connections that have held
			var calls sync.WaitGroup
			for id := range streams {
				calls.Go(func() {
					call := smallCall()
					call.ID = fmt.Sprint(id)
					reply, want, wantKind := client.Do(t.Context(), call), texts(id), record.ErrorKind("")
					if id%3 == 0 {
						wantKind = record.ErrTruncated
					}
					if reply.ErrorKind != wantKind || reply.Chunks != len(want) || reply.OutputSHA256 != sha256.Sum256([]byte(strings.Join(want, ""))) {
						t.Errorf("stream %d ended as %q (%s) with %d chunks of %d, or other text", id, reply.ErrorKind, reply.Error, reply.Chunks, len(want))
					}
				})
			}
			calls.Wait()
		}
	}
}

// Both ways of peeking, after a segment so large that the kernel would wait for dozens of small ones.
func TestHoldingNeverLeavesMoreThanFourSegmentsUnacknowledged(t *testing.T) {
	for _, firstBytes := range []int{100, 10_000} {
		for _, oldKernel := range []bool{false, true} {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			must(t, err)
			defer listener.Close()
			sock, err := dial(t.Context(), listener.Addr().String(), nil)
			must(t, err)
			defer sock.close()
			server, err := listener.Accept()
			must(t, err)
			defer server.Close()
			sock.held.prepared = oldKernel
			sock.prepareToHold()

			var reader receiver
			acks, since := sock.tcpInfo().Segs_out, 0
			for i := range 100 {
				sent := fmt.Sprintf("%0*d", max(150, firstBytes*(1-i)), i)
				say(server, sent)
				var got received
				for began := time.Now(); len(got.data) == 0 && time.Since(began) < patience; {
					got, err = reader.receive(sock, true)
					must(t, err)
				}
				if string(got.data) != sent {
					t.Fatalf("read %q, want segment %d", got.data, i)
				}
				must(t, sock.noteHeld(len(got.data), 1))
				if since++; sock.tcpInfo().Segs_out > acks {
					acks, since = sock.tcpInfo().Segs_out, 0
				}
				if since >= mostUnacknowledged || sock.held.bytes > mostHeldBytes {
					t.Fatalf("after segment %d, %d are unacknowledged, with %+v", i, since, sock.held)
				}
			}
		}
	}
}
