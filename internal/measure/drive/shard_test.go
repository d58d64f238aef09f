package drive

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"testing"
	"time"

	"pgregory.net/rapid"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/wire"
	"loadcell/internal/measure/workload"
	"loadcell/internal/measure/workload/dataset"
	"loadcell/internal/record"
)

// TestMain seeds the property tests; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// anyWorkload draws one of every kind whose requests do not depend on the server's speed, with its file's content.
func anyWorkload(t *rapid.T, shards int) (record.Workload, func() workload.Data) {
	w := record.Workload{Seed: rapid.Uint64().Draw(t, "seed"), Shape: record.Shape{InputTokens: quantity.Length{Low: 12, High: 40}, OutputTokens: quantity.Length{Low: 1, High: 9}}}
	rows, data := rapid.IntRange(1, 40).Draw(t, "rows"), func() workload.Data { return workload.Data{} }
	source := rapid.SampledFrom([]string{"plain", "prefixes", "mix", "file", "file once", "trace"}).Draw(t, "source")
	switch rapid.SampledFrom([]string{"timed", "ramp", "counted", "closed"}).Draw(t, "load") {
	case "ramp":
		w.RampTo = 30
		fallthrough
	case "timed":
		w.Duration, w.Warmup = seconds(2), seconds(0.5)
		w.Rate, w.Arrival = rapid.Float64Range(1, 30).Draw(t, "rate"), rapid.SampledFrom([]quantity.Arrival{quantity.Poisson, quantity.Constant, {Shape: 0.2}}).Draw(t, "arrival")
	case "counted":
		w.Rate, w.Requests = 20, rapid.IntRange(1, 50).Draw(t, "requests")
	default:
		w.Concurrency, w.Requests = shards+rapid.IntRange(0, 5).Draw(t, "more places"), rapid.IntRange(1, 50).Draw(t, "requests")
	}
	if source != "trace" && rapid.Bool().Draw(t, "conversations") {
		w.Turns, w.ThinkTime = quantity.Length{Low: 1, High: 3}, quantity.Pause{Low: seconds(0.05), High: seconds(0.15)}
	}
	switch source {
	case "prefixes":
		w.PrefixTokens, w.Prefixes = 10, 3
	case "mix":
		w.Mix = []record.Class{{Name: "a", Weight: 3, Shape: w.Shape}, {Name: "b", Weight: 1, Shape: w.Shape}}
	case "file", "file once":
		if w.Data = (&record.Data{Nonce: true}); source == "file once" {
			w.Duration, w.Warmup, w.Requests, w.RampTo = 0, 0, 0, 0
		}
		data = func() workload.Data { return workload.Data{Prompt: promptFile(rows, source == "file once")} }
	case "trace":
		var trace []dataset.Arrival
		blocks := dataset.Blocks{Tokens: 512}
		for i := range rows {
			trace = append(trace, blocks.Add(dataset.Arrival{At: time.Duration(i/3) * 100 * ms, InputTokens: int32(600 + i), OutputTokens: 2}, int64(i%2)))
		}
		if w.Data = (&record.Data{TraceRows: rows, TraceRateRPS: w.Rate}); w.Rate > 0 {
			w.Duration, w.Requests, w.RampTo = seconds(2), 0, 0
		}
		data = func() workload.Data { return workload.Data{Trace: trace, Blocks: blocks} }
	}
	return w, data
}

func promptFile(rows int, once bool) func() (dataset.Prompt, error) {
	read := 0
	return func() (dataset.Prompt, error) {
		if read++; once && read > rows {
			return dataset.Prompt{}, io.EOF
		}
		return dataset.Prompt{Text: fmt.Sprint("row ", read%rows), Later: []dataset.Turn{{Text: "and then?"}, {Text: "and so?"}}}, nil
	}
}

// sent is all that a server could tell of a request.
type sent struct {
	prompt, class, url string
	outputTokens, turn record.Count
	dueS               float64
}

func TestShardsTogetherSendExactlyTheUnshardedRequests(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		shards, servers := rapid.IntRange(1, 12).Draw(t, "shards"), rapid.IntRange(1, 3).Draw(t, "servers")
		w, data := anyWorkload(t, shards)
		send := func(shard record.Shard, into map[string]sent, indexes map[int]bool) {
			o := run(outer, w, nil, time.Hour, func(trial *Trial) {
				trial.Shard, trial.Items, trial.Routes = shard, workload.New(w, workload.Key{Nonce: "n"}, record.Calibration{}), nil
				for i := range servers {
					trial.Routes = append(trial.Routes, Route{Sender: senderFunc(answerSoon), URL: fmt.Sprint(i)})
				}
				trial.Items.From(data())
			})
			if w.Rate == 0 && w.Requests > 0 && !w.HasConversations() && o.took > time.Duration((w.Requests+w.Concurrency-1)/w.Concurrency)*50*ms {
				t.Fatalf("shard %v took %v, longer than one client would", shard, o.took)
			}
			for _, r := range o.records {
				if w.IsTimed() && r.ScheduledS.Value >= w.WindowEnd().Seconds() {
					continue // each shard ends the load after the window by itself
				}
				if _, twice := into[r.ID]; twice || indexes[r.Index] || (r.Conversation.Known && !shard.Of(&w).Owns(r.Conversation.Value)) {
					t.Fatalf("shard %v sent %+v, which is another's", shard, r)
				}
				if w.Rate == 0 {
					r.ScheduledS.Value = 0 // a closed loop has no schedule
				}
				into[r.ID], indexes[r.Index] = sent{r.PromptSHA256, r.Class, r.URL, r.RequestedOutputTokens, r.Turn, r.ScheduledS.Value}, true
			}
		}
		whole, parts, indexes := map[string]sent{}, map[string]sent{}, map[int]bool{}
		send(record.Shard{}, whole, map[int]bool{})
		for index := range shards {
			send(record.Shard{Index: index, Count: shards}, parts, indexes)
		}
		if len(whole) == 0 || !maps.Equal(whole, parts) {
			t.Fatalf("unsharded:\n%v\nsharded:\n%v", whole, parts)
		}
	})
}

func answerSoon(done func(*wire.Reply)) {
	sentAt := time.Now()
	time.AfterFunc(50*ms, func() { done(&wire.Reply{Sent: sentAt, Completed: time.Now(), Texts: someText, Answer: []byte("yes")}) })
}

func TestShardsShareATimedClosedLoopsPlaces(t *testing.T) {
	for index, want := range []int{3, 2, 2} {
		o := run(t, record.Workload{Concurrency: 7, Duration: seconds(1)}, taking(500*ms), time.Hour, withoutTail, func(trial *Trial) { trial.Shard = record.Shard{Index: index, Count: 3} })
		if o.peak != want || len(o.records) != 2*want || o.records[1].ID != fmt.Sprint("t-", 3+index) {
			t.Errorf("shard %d: peak %d, want %d; sent %+v", index, o.peak, want, o.records)
		}
	}
}

func TestDateHeadersBoundTheServersClock(t *testing.T) {
	bounds := func(aheadOf func(request int) time.Duration) (low, high record.Number) {
		var trial Trial
		for i := range 50 {
			sentAt := time.Unix(1_800_000_000, 0).Add(time.Duration(i) * 130 * ms)
			trial.serverClock.add(&wire.Reply{Sent: sentAt, FirstToken: sentAt.Add(10 * ms), Date: sentAt.Add(aheadOf(i)).UTC().Format(http.TimeFormat)})
		}
		return trial.ServerAhead()
	}
	if low, high := bounds(func(int) time.Duration { return 7300 * ms }); low.Value > 7.3 || low.Value < 7.2 || high.Value < 7.3 || high.Value > 8.4 {
		t.Errorf("a clock 7.3 s ahead is put between %v and %v", low, high)
	}
	if low, high := bounds(func(i int) time.Duration { return time.Duration(i%2) * time.Minute }); low.Known || high.Known {
		t.Errorf("two clocks a minute apart are put between %v and %v", low, high)
	}
}
