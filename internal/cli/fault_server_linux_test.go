//go:build faults

package cli

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"loadcell/internal/record"
	"loadcell/internal/sim"
)

// recordedAs is the error that each fault must leave; "" is none.
var recordedAs = map[sim.FaultKind]record.ErrorKind{
	"": "", sim.FaultDrip: "", sim.FaultBurst: "",
	sim.FaultHTTP500: record.ErrHTTPStatus, sim.FaultErrorFrame: record.ErrServerError, sim.FaultMalformed: record.ErrMalformed,
	sim.FaultReset: record.ErrTruncated, sim.FaultTruncate: record.ErrTruncated,
	sim.FaultStall: record.ErrTimeout, sim.FaultNeverEnd: record.ErrTimeout, sim.FaultEndlessLine: record.ErrTooLarge,
}

func TestFaultServerMisbehaves(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		faults []sim.FaultKind
		each   int
		flags  []string
	}{
		"breaks": {
			[]sim.FaultKind{"", sim.FaultReset, sim.FaultDrip, sim.FaultTruncate, sim.FaultBurst, sim.FaultMalformed, sim.FaultHTTP500, sim.FaultErrorFrame},
			6, []string{"--concurrency", "4"},
		},
		"endless line": {[]sim.FaultKind{sim.FaultEndlessLine, ""}, 2, nil},
		"hangs":        {[]sim.FaultKind{sim.FaultStall, sim.FaultNeverEnd, ""}, 3, []string{"--concurrency", "7", "--timeout", "3s"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onBothTransports(t, func(t *testing.T, transport string) {
				server, run := newLedger(t, fastSim(), c.faults...), newRunPath(t)
				flags := append([]string{"--transport", transport, "--requests", fmt.Sprint(c.each * len(c.faults))}, c.flags...)
				faultBench(t, serveHandler(t, server.ServeHTTP), run, flags...).start().wait().wantStatus(exitInconclusive)
				want, dealt := outcomes{}, server.requests(t)
				for _, fault := range c.faults {
					want[recordedAs[fault]] += c.each
				}
				if got := wantAccounted(t, run, server); !maps.Equal(got, want) || len(dealt) != c.each*len(c.faults) {
					t.Errorf("the server took %d requests, and the outcomes are %v, want %v", len(dealt), got, want)
				}
				for _, r := range loggedRequests(t, run) {
					if r.ErrorKind.Value != recordedAs[dealt[r.ID]] {
						t.Errorf("the fault %q is recorded as %+v", dealt[r.ID], r)
					}
				}
			})
		})
	}
}

// serveAt serves on an address until it is stopped, which drops every connection.
func serveAt(t *testing.T, address string, handler http.Handler) (bound string, stop func()) {
	t.Helper()
	var listener net.Listener
	eventually(t, address+" to be free", func() bool {
		var err error
		listener, err = net.Listen("tcp", address)
		return err == nil
	})
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	stop = func() { _ = server.Close() }
	t.Cleanup(stop)
	return listener.Addr().String(), stop
}

func TestFaultServerRestartsOnTheSamePort(t *testing.T) {
	t.Parallel()
	const requests, streams, before = 400, 4, 12
	onBothTransports(t, func(t *testing.T, transport string) {
		server, run := newLedger(t, fastSim()), newRunPath(t)
		var arrived, held atomic.Int32
		// An address of its own, so that no other test is given the port while it is closed.
		address, stop := serveAt(t, "127.0.0.9:0", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost || arrived.Add(1) <= before {
				server.ServeHTTP(w, r)
				return
			}
			_, _ = io.Copy(io.Discard, r.Body) // only then is a closed connection noticed
			w.Header().Set("Content-Type", "text/event-stream")
			_ = http.NewResponseController(w).Flush()
			held.Add(1)
			<-r.Context().Done()
		}))
		bench := faultBench(t, address, run, "--transport", transport, "--requests", fmt.Sprint(requests), "--concurrency", fmt.Sprint(streams)).start()
		eventually(t, "every stream to be waiting", func() bool { return held.Load() == streams })
		stop()
		eventually(t, "a refused connection", func() bool { return strings.Contains(benchLog(run), `"error_kind":"connect"`) })
		serveAt(t, address, server)
		bench.wait()
		served := len(server.requests(t))
		want := outcomes{"": served, record.ErrTruncated: streams, record.ErrConnect: requests - streams - served}
		if got := wantAccounted(t, run, server); !maps.Equal(got, want) || served <= before {
			t.Errorf("the outcomes are %v, want %v, with successes after the restart", got, want)
		}
	})
}

func TestFaultFewDescriptorsInAClosedLoop(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, transport string) {
		server, run := newLedger(t, fastSim()), newRunPath(t)
		bench := func(streams string) outcome {
			return faultBench(t, serveHandler(t, server.ServeHTTP), run, "--transport", transport, "--requests", "200", "--concurrency", streams).
				under("-n 128").start().wait()
		}
		bench("128").wantStatus(exitUnmeasured).wantOneComplaint("the limit is 128", "ulimit -n")
		bench("24")
		if got := wantAccounted(t, run, server); !maps.Equal(got, outcomes{"": 200}) || len(server.requests(t)) != 200 {
			t.Errorf("under the limit the outcomes are %v, of %d requests", got, len(server.requests(t)))
		}
	})
}

func TestFaultFewDescriptorsInAnOpenLoop(t *testing.T) {
	t.Parallel()
	const requests = 150
	onBothTransports(t, func(t *testing.T, transport string) {
		server, run, release := newLedger(t, fastSim()), newRunPath(t), make(chan struct{})
		url := serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				select {
				case <-release:
				case <-t.Context().Done():
				}
			}
			server.ServeHTTP(w, r)
		})
		bench := faultBench(t, url, run, "--transport", transport, "--rate", "200", "--requests", fmt.Sprint(requests)).under("-n 64").start()
		eventually(t, "the descriptors to run out", func() bool { return strings.Contains(benchLog(run), `"error_kind"`) })
		close(release)
		bench.wait().wantStatus(exitInconclusive).wantStdout("ulimit -n")
		served := len(server.requests(t))
		if got, want := wantAccounted(t, run, server), (outcomes{"": served, record.ErrClient: requests - served}); !maps.Equal(got, want) {
			t.Errorf("the outcomes are %v, want %v", got, want)
		}
	})
}

// Descriptors run out long before 100,000 requests are in flight, so that is the refusal that a user meets.
func TestFaultOpenLoopStopsOnAServerThatNeverAnswers(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, transport string) {
		server, run := newLedger(t, fastSim(), sim.FaultStall), newRunPath(t)
		faultBench(t, serveHandler(t, server.ServeHTTP), run, "--transport", transport, "--rate", "50", "--duration", "1h", "--warmup", "0", "--timeout", "1h").
			under("-n 64").start().wait().wantStatus(exitInconclusive).wantStdout("no more could be sent", "too many open files", "ulimit -n")
		trial, got := readTrials(t, run)[0], wantAccounted(t, run, server)
		if cut := trial.SentN.Value - got[record.ErrClient]; trial.Status != record.Overwhelmed || len(got) != 1 || cut < max(len(server.requests(t)), 1) {
			t.Errorf("the trial is %s, with the outcomes %v; %d were cut off, and the server took %d", trial.Status, got, cut, len(server.requests(t)))
		}
	})
}
