package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"loadcell/internal/kit/alarm"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/target/launch"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/record"
	"loadcell/internal/secret"
)

const (
	logTailLines = 15
	// deathPatience is how long after a failure its cause may still be the server's end.
	deathPatience = 200 * time.Millisecond
)

// ColdStart is what it takes to start a variant.
type ColdStart struct {
	Workload record.Workload
	Round    int
	// Trial keeps the server's log.
	Trial *record.TrialDir
	// Sample samples the server's process, or nothing for 0, until it is ready.
	Sample func(pid int) (stop func())
	// Send sends one of the workload's requests, if it has any. Probed is how, if an earlier probe has found that.
	Send   func(ColdTry) ([]record.Request, error)
	Probed *record.Server
}

// starting is a target on its way up.
type starting struct {
	*Target
	ColdStart
	// wasWarm says that its front end served before the start, which then has nothing to time.
	wasWarm bool
}

// Start runs a variant's setup and its server, and waits until that serves. It returns how
// long that took and the first request, where there are such. The target must be stopped even after an error.
func (t *Target) Start(ctx context.Context, start ColdStart) (readyS record.Number, first *ColdTry, err error) {
	s := &starting{Target: t, ColdStart: start}
	began, err := s.launch(ctx)
	if err != nil {
		return readyS, nil, err
	}
	if !t.Variant.NoSample {
		defer start.Sample(t.PID)()
	}
	readyBy := time.Now().Add(time.Duration(t.Variant.ReadyTimeout))
	if err = t.awaitHealth(ctx, readyBy); err == nil && !s.wasWarm {
		var readyAt time.Time
		if readyAt, first, err = s.firstRequest(ctx, readyBy); !readyAt.IsZero() {
			readyS = record.Some(readyAt.Sub(began).Seconds())
		}
	}
	if err == nil {
		err = t.findProcess(ctx)
	}
	return readyS, first, err
}

// launch runs the variant's setup and starts its server, and returns when it began to.
func (s *starting) launch(ctx context.Context) (began time.Time, err error) {
	if s.Port, err = launch.FreePort(); err != nil {
		return began, err
	}
	if s.state, err = os.MkdirTemp(s.workspace.scratch, "state-"); err != nil {
		return began, unmeasured.Storage(err)
	}
	v := &s.Variant
	commands := s.Commands(s.Workload, s.Round)
	for _, address := range []*string{&v.URL, &v.Ready} {
		*address = launch.FillText(*address, commands.Values)
	}
	v.MoreURLs = launch.Fill(v.MoreURLs, commands.Values)
	v.MetricsURLs = launch.Fill(v.MetricsURLs, commands.Values)
	commands.Values["url"] = v.URL
	if v.URL != "" {
		if err = s.Open(ctx); err != nil {
			return began, err
		}
	}
	began = time.Now()
	if s.teardown, err = s.workspace.setUp(ctx, "variant "+v.Name, v.Hooks, commands); err != nil || v.Serve == nil {
		return began, err
	}
	if err = s.checkAddresses(ctx); err != nil {
		return began, err
	}
	log, err := s.Trial.CreateLog("server.log")
	if err != nil {
		return began, unmeasured.Storage(err)
	}
	defer log.Close()
	if s.tree, err = launch.Start(commands.Spec(v.Serve, log)); err != nil {
		return began, err
	}
	s.logPath = log.Name()
	s.PID = s.tree.PID
	return s.tree.Started, nil
}

// Stop closes the connections, and undoes whatever a start has done.
func (t *Target) Stop() {
	t.disconnect()
	t.Keys.Stop()
	if t.tree != nil {
		t.tree.Stop()
	}
	if t.teardown != nil {
		t.teardown()
	}
	if t.state != "" {
		_ = os.RemoveAll(t.state)
	}
}

// frontEnd is an address that was up, and served nothing, before a variant was started.
type frontEnd struct{ variant, address string }

// checkAddresses refuses an address that is taken, or whatever is there would be measured under this variant's
// name. A front end that cannot serve yet is let be: the command may start its worker, as with Dynamo.
func (s *starting) checkAddresses(ctx context.Context) error {
	for url, client := range s.Clients {
		address := client.Endpoint.Address()
		conn, err := net.DialTimeout("tcp", address, time.Second)
		if err != nil {
			continue
		}
		_ = conn.Close()
		at := frontEnd{s.Variant.Name, address}
		switch {
		case s.awaitsWorker(ctx, url):
			s.workspace.frontEnds[at] = true
		case s.workspace.frontEnds[at]:
			s.wasWarm = true
			s.workspace.say(fmt.Sprintf("%s still serves though %s was stopped, so this start is not timed", address, s.Variant.Name))
		default:
			return fmt.Errorf("something already listens at %s; stop it, or use {port}", address)
		}
		s.notes = append(s.notes, "something listened at "+address+" before the server's first start, and served no request then; it was taken for that server's front end")
	}
	return nil
}

func (s *starting) awaitsWorker(ctx context.Context, url int) bool {
	if s.Send == nil {
		return false
	}
	try, err := s.tryDialects(ctx, ColdTry{Server: s.server(), URLIndex: url, Timeout: quantity.Duration(readyPatience)})
	return err == nil && try.Request != nil && try.Request.ErrorKind.Value == record.ErrHTTPStatus && try.isStarting(0)
}

// Ended is closed when a server that loadcell started has ended. For any other it never is.
func (t *Target) Ended() <-chan struct{} {
	if t.tree == nil {
		return nil
	}
	return t.tree.Done()
}

// EndedAt waits until such a server has ended, and returns when it did.
func (t *Target) EndedAt() time.Time { return t.tree.Wait().At }

// serverError is a failure that has the end of the server's log with it.
type serverError struct{ error }

func (e serverError) Unwrap() error { return e.error }

// Explain adds, to a failure on a server that loadcell started, how that ended and the end of its log.
// A failure after the API key has lapsed is put down to that.
func (t *Target) Explain(err error) error {
	if lapse := t.Keys.Err(); lapse != nil && err != nil && !errors.Is(err, context.Canceled) {
		return &unmeasured.Error{Err: lapse}
	}
	if _, explained := errors.AsType[serverError](err); explained || err == nil || t.tree == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if alarm.ClosesWithin(t.tree.Done(), deathPatience) {
		err = fmt.Errorf("the server %s: %w", t.tree.Wait(), err)
	}
	return &unmeasured.Error{Err: serverError{fmt.Errorf("%w\n%s", err, EndOfLog(t.logPath, t.workspace.dir.Secrets))}}
}

// EndOfLog words the end of a program's log, for an error.
func EndOfLog(log string, secrets secret.Set) string {
	return fmt.Sprintf("The end of %s:\n%s", log, cmp.Or(secrets.Excerpt(launch.Tail(log, logTailLines)), "(nothing)"))
}
