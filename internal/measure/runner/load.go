package runner

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"loadcell/internal/judge/score"
	"loadcell/internal/judge/stats"
	"loadcell/internal/measure/api"
	"loadcell/internal/measure/drive"
	"loadcell/internal/measure/runner/self"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/measure/wire"
	"loadcell/internal/record"
	"loadcell/internal/record/failure"
	"loadcell/internal/study"
)

// hopelessAfter is how many refusals, with nothing else, end a timed trial.
const hopelessAfter = 20

// load is a trial's driver, with a count of how its requests are ending.
type load struct {
	*drive.Trial
	judge score.Judge
	// missesAllowed is set in a search over rates, whose trials end once they cannot pass.
	missesAllowed record.Count

	mu                             sync.Mutex
	ended, failed, refused, missed int
	latest                         [recentRequests]recent
	latestInput                    int
	haltedAt                       time.Time
}

func newLoad(driver *drive.Trial, judge score.Judge, role record.Role, rec *recording) *load {
	l := &load{Trial: driver, judge: judge}
	if w := driver.Workload; role.IsSearch() && w.Rate > 0 {
		l.missesAllowed = record.Some(score.MissesAllowed(judge.Loosest(), w.Rate, w.Duration.Seconds()))
	}
	l.Record = func(request record.Request) {
		rec.logs.Requests.Add(request)
		if l.count(&request) {
			rec.stop(unmeasured.Errorf("no request succeeded: %s", explainFailure(&driver.Workload, &request)))
		}
	}
	return l
}

// explainFailure gives a request's failure and the next step, with its row if that is to blame.
func explainFailure(w *record.Workload, r *record.Request) string {
	if failure.IsRefusedRow(r) {
		return fmt.Sprintf("%s:%d: %s. Check the file's rows, and --api.", w.Data.Path, r.DataLine, strings.TrimRight(r.Error.Value, ". "))
	}
	return failure.Explain(r.ErrorKind.Value, r.Status.Value, r.Error.Value)
}

// isMeasured reports whether a request arrived in the window, which is before any wait at a cap.
func (l *load) isMeasured(r *record.Request) bool {
	w := &l.Workload
	arrivedS := r.AdmittedS - r.QueuedS
	return arrivedS >= w.Warmup.Seconds() && (!w.IsTimed() || arrivedS < w.WindowEnd().Seconds())
}

// count notes how a request ended, and reports whether going on is pointless.
func (l *load) count(r *record.Request) (hopeless bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	latency := score.LatencyOf(r)
	passed := len(l.judge.Reasons(nil, r, latency)) == 0
	l.latest[l.ended%recentRequests] = recent{latency, passed}
	l.latestInput = r.InputTokens.Value
	l.ended++
	if !r.Success {
		l.failed++
	}
	if failure.IsRefusal(r.ErrorKind.Value, r.Status.Value) {
		l.refused++
	}
	if !passed && l.isMeasured(r) {
		l.missed++
	}
	if l.missesAllowed.Known && l.missed > l.missesAllowed.Value && l.haltedAt.IsZero() {
		l.haltedAt = time.Now()
		l.Halt()
	}
	return l.Workload.Requests == 0 && l.refused >= hopelessAfter && l.refused == l.Sent()
}

const (
	progressEvery = 250 * time.Millisecond
	// recentRequests is how many of the latest requests the live figures are over.
	recentRequests = 200
)

// recent is one of the latest requests.
type recent struct {
	latency score.Latency
	passed  bool
}

func (r *runner) showProgress(bracket string, l *load, rec *recording, ended <-chan struct{}) {
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	runLeft := r.timeLeft()
	for done := false; !done; {
		select {
		case <-ticker.C:
		case <-ended:
			done = true
		}
		progress := l.progress()
		progress.Bracket = bracket
		progress.Done = done
		progress.RunLeft = max(runLeft-progress.Elapsed, 0)
		_, progress.RSSMB = rec.memory()
		r.options.Watcher.Show(progress)
	}
}

// timeLeft adds up the planned trials that have not ended, if the time of all can be told.
func (r *runner) timeLeft() time.Duration {
	seconds := 0.0
	for _, w := range r.plan.Workloads {
		each := study.RoundSeconds(&r.plan, w)
		if !each.Known {
			return 0
		}
		for _, v := range r.plan.Variants {
			if at := (cell{v.Name, w.Name}); !r.dead[at] {
				left := r.plan.Rounds - len(r.history.finished(at, record.RoleMeasure))
				seconds += each.Value * float64(max(left, 0))
			}
		}
	}
	return time.Duration(seconds * float64(time.Second))
}

func (l *load) progress() score.Progress {
	// Only the copy is made under the lock, which the path that is timed also takes.
	l.mu.Lock()
	p := score.Progress{Workload: l.Workload, Elapsed: max(time.Since(l.Origin), 0), Sent: l.Sent(), InFlight: l.InFlight(), Ended: l.ended, Failed: l.failed}
	latest, input := l.latest, l.latestInput
	l.mu.Unlock()
	var ttft, tpot []float64
	n, passed := min(p.Ended, recentRequests), 0.0
	for _, r := range latest[:n] {
		if r.passed {
			passed++
		}
		ttft = record.AppendKnown(ttft, r.latency.TTFT)
		tpot = record.AppendKnown(tpot, r.latency.TPOT)
	}
	p.TTFT = stats.Describe(ttft)
	p.TPOT = stats.Describe(tpot)
	p.Passed = record.Number{Value: passed / float64(max(n, 1)), Known: n > 0}
	p.TTFTLimit.Value, p.TTFTLimit.Known = l.judge.SLO.TTFT.Milliseconds(input)
	p.TPOTLimit.Value, p.TPOTLimit.Known = l.judge.SLO.TPOT.Milliseconds(input)
	return p
}

// SpareDescriptors are for the run's files, the pollers and the samplers.
const SpareDescriptors = 32

// checkDescriptors refuses a closed loop that could not open its connections.
// What an open loop needs depends on the server, so that shows in its records.
func checkDescriptors(w record.Workload, variant record.Variant, shard record.Shard) error {
	streams := shard.Share(w.Concurrency)
	if w.Sweep != nil && w.Sweep.Concurrency != nil {
		streams = int(slices.Max(w.Sweep.Concurrency))
	}
	if w.Requests > 0 && w.Warmup == 0 {
		streams = min(streams, w.Requests)
	}
	// net/http may open a stream's next connection before its last has closed.
	if variant.Transport == wire.Portable || runtime.GOOS != "linux" {
		streams *= 2
	}
	if limit := self.DescriptorLimit(); limit.Known && streams+SpareDescriptors > limit.Value {
		return unmeasured.Errorf("this needs %d open files, and the limit is %d; raise it (ulimit -n), or lower --concurrency", streams+SpareDescriptors, limit.Value)
	}
	return nil
}

// describeClient says what loadcell itself used over a trial, beside what it could have.
func describeClient(clients []*api.Client, peakInFlight int, used, elapsed time.Duration) record.Client {
	client := record.Client{CPULimitPct: 100 * float64(runtime.GOMAXPROCS(0)), PeakInFlight: peakInFlight, DescriptorLimit: self.DescriptorLimit()}
	if clients[0].Transport == wire.Kernel {
		client.CPULimitPct = min(client.CPULimitPct, 100*float64(len(clients))) // one goroutine reads all of a server's streams
	}
	client.CPUPct = record.NumberIf(elapsed > 0, 100*used.Seconds()/elapsed.Seconds())
	return client
}
