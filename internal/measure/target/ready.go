package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/api"
	"loadcell/internal/measure/api/modellist"
	"loadcell/internal/measure/wire"
	"loadcell/internal/record"
	"loadcell/internal/record/failure"
	"loadcell/internal/secret"
)

const (
	readyPoll = 10 * time.Millisecond
	// readyPatience bounds one request for health.
	readyPatience = 5 * time.Second
	// faultPatience is how long a server may answer with what is as often a lasting fault: a 500, or a path that is missing.
	faultPatience = 30 * time.Second
	// quietWait is how long a healthy server may refuse requests before that is said.
	quietWait = 5 * time.Second
)

// healthPaths are tried in turn while they are not found. The second is NIM's.
var healthPaths = []string{"/health", "/v1/health/ready"}

var errEndedEarly = errors.New("it ended before it was ready")

// awaitHealth polls until the server answers. With no path given, any answer but a 5xx will do.
func (t *Target) awaitHealth(ctx context.Context, readyBy time.Time) error {
	waiting, cancel := context.WithDeadline(ctx, readyBy)
	defer cancel()
	for _, client := range t.Clients {
		if err := t.awaitAnswer(waiting, client); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	return nil
}

func (t *Target) awaitAnswer(waiting context.Context, client *api.Client) error {
	var last error
	for began := time.Now(); waiting.Err() == nil; {
		err := t.askHealth(waiting, client)
		if err == nil {
			return nil
		}
		if waiting.Err() == nil {
			last = err
		}
		if err := t.pauseToPoll(waiting, time.Since(began)/100); err != nil {
			return err
		}
	}
	return fmt.Errorf("the server "+record.SaysNotReady+" %v (%w); raise ready_timeout, or check its port", t.Variant.ReadyTimeout, cmp.Or(last, waiting.Err()))
}

func (t *Target) askHealth(ctx context.Context, client *api.Client) error {
	ctx, cancel := context.WithTimeout(ctx, readyPatience)
	defer cancel()
	paths := healthPaths
	if t.Variant.Ready != "" {
		paths = []string{t.Variant.Ready}
	}
	for _, path := range paths {
		address := client.Endpoint.AtRoot(path)
		body, err := client.Get(ctx, address)
		if err == nil {
			_ = body.Close()
			return nil
		}
		status, answered := errors.AsType[api.StatusError](err)
		if !answered || t.Variant.Ready != "" || status >= http.StatusInternalServerError {
			return fmt.Errorf("%s: %w", secret.URL(address), err)
		}
		if status != http.StatusNotFound {
			break
		}
	}
	return nil
}

func (t *Target) pauseToPoll(ctx context.Context, length time.Duration) error {
	select {
	case <-t.Ended():
		return errEndedEarly
	case <-ctx.Done():
	case <-time.After(max(readyPoll, length)):
	}
	return nil
}

// ColdTry is one try at a server's first request.
type ColdTry struct {
	// Server is how it is asked, and URLIndex where.
	Server            record.Server
	URLIndex, Attempt int
	Timeout           quantity.Duration
	// Request is nil if the workload had none, or the start was stopped.
	Request *record.Request

	at     time.Time
	models modellist.List
}

func (s *starting) server() record.Server {
	if s.Probed != nil {
		return *s.Probed
	}
	return s.assumedServer(s.Workload)
}

// firstRequest sends each URL the first request that it serves, ahead of any probe. A server may be
// healthy long before that, so it is ready when that request was sent. Only the first URL's is returned.
func (s *starting) firstRequest(ctx context.Context, readyBy time.Time) (readyAt time.Time, first *ColdTry, err error) {
	if s.Send == nil {
		return time.Now(), nil, nil
	}
	if err := s.SendKeyIn(s.server().KeyHeader); err != nil {
		return readyAt, nil, err
	}
	for url := range s.Clients {
		try, err := s.awaitService(ctx, url, readyBy)
		if url == 0 && try.Request != nil {
			first = &try
		}
		if err != nil || try.Request == nil || !wasServed(try.Request) {
			return time.Time{}, first, err
		}
		if url == 0 || try.Attempt > 0 {
			readyAt = try.at
		}
	}
	return readyAt, first, nil
}

// awaitService tries a URL until it is past starting. A failure that waiting cannot
// cure is no error here: the probe, which comes next, may cure it or else explains it.
func (s *starting) awaitService(ctx context.Context, url int, readyBy time.Time) (ColdTry, error) {
	began := time.Now()
	said := false
	for attempt := 0; ; attempt++ {
		try, err := s.tryDialects(ctx, ColdTry{Server: s.server(), URLIndex: url, Attempt: attempt, Timeout: s.Workload.Timeout})
		r := try.Request
		if err != nil || r == nil || !try.isStarting(time.Since(began)) {
			return try, cmp.Or(err, ctx.Err())
		}
		if time.Now().After(readyBy) {
			return try, fmt.Errorf("the server "+record.SaysNotReady+" %v: it is up, and no request has succeeded (%s); raise ready_timeout, or check the model's name and the API",
				s.Variant.ReadyTimeout, r.Error.Value)
		}
		if !said && time.Since(began) > quietWait {
			said = true
			s.workspace.say(fmt.Sprintf("Waiting for %s to serve a request (%s)", s.Variant.Name, r.Error.Value))
		}
		length := time.Since(began) / 100
		if r.Status.Value == http.StatusTooManyRequests {
			length = max(length, busyPause)
		}
		if err := s.pauseToPoll(ctx, length); err != nil {
			return try, err
		}
	}
}

// tryDialects sends the request again without fields that may have been refused. That costs a server no work, so it stays cold.
func (s *starting) tryDialects(ctx context.Context, try ColdTry) (ColdTry, error) {
	if try.Server.Model == "" {
		if try.models = s.listModels(ctx, try.URLIndex); len(try.models.Names) > 0 {
			try.Server.Model = try.models.Names[0]
		}
	}
	for {
		try.at = time.Now()
		try.Request = nil
		sent, err := s.Send(try)
		if len(sent) > 0 {
			try.Request = &sent[0]
		}
		r := try.Request
		if err != nil || r == nil || r.Success {
			return try, err
		}
		dialect := try.Server.Dialect
		next := amended(s.Client.Endpoint, dialect, r.Error.Value)
		// A server that is starting gives these statuses too, and may be ready for the next try.
		mayStart := isBusy(r.Status.Value) || r.Status.Value == http.StatusNotFound || r.Status.Value == http.StatusTooEarly
		if next == dialect && !mayStart && mayBeAboutField(&wire.Reply{ErrorKind: r.ErrorKind.Value, Status: r.Status.Value}) {
			next = plainest(dialect)
		}
		// A reranker's shapes are each tried once.
		if shapes := s.Client.Endpoint.OtherShapes(); shapes != nil {
			next = shapes[min(slices.Index(shapes, dialect)+1, len(shapes)-1)]
		}
		if next == dialect || s.Variant.NoProbe || r.FirstTokenS.Known {
			break
		}
		try.Server.Dialect = next
	}
	// A list from before the request is the one that explains it.
	if try.models.Status == 0 {
		try.models = s.listModels(ctx, try.URLIndex)
	}
	return try, nil
}

func (t *Target) listModels(ctx context.Context, url int) (models modellist.List) {
	if !t.Variant.NoProbe {
		listing, cancel := context.WithTimeout(ctx, listTimeout)
		defer cancel()
		models, _ = t.Clients[url].Models(listing) // its status is enough
	}
	return models
}

// wasServed reports whether the model took the request, or read it and refused what is in it.
func wasServed(r *record.Request) bool {
	began := r.Status.Value == http.StatusOK && (r.FirstTokenS.Known || r.ErrorKind.Value == record.ErrEmpty)
	return r.Success || began || failure.IsRefusedRow(r) || failure.CannotFit(r.ErrorKind.Value, r.Status.Value, r.Error.Value)
}

// isStarting reports whether a try, so long after the first, failed as it does on a server that is still loading its model.
func (t *ColdTry) isStarting(after time.Duration) bool {
	r := t.Request
	kind, status, message := r.ErrorKind.Value, r.Status.Value, strings.ToLower(r.Error.Value)
	switch {
	case r.Success || r.FirstTokenS.Known || failure.CannotFit(kind, status, message):
		return false
	case kind == record.ErrConnect || isBusy(status) || status == http.StatusBadGateway || status == http.StatusGatewayTimeout:
		return true
	case status == 0 || kind == record.ErrTimeout || kind == record.ErrMalformed || status == http.StatusUnauthorized || status == http.StatusForbidden:
		return false
	case status == http.StatusTooEarly || strings.Contains(message, "loading") || strings.Contains(message, "not ready") || strings.Contains(message, "not loaded"):
		return true
	}
	return t.lacksModelYet(after)
}

// lacksModelYet judges a failure that names no loading by what the server's list of models said.
func (t *ColdTry) lacksModelYet(after time.Duration) bool {
	kind, status, message := t.Request.ErrorKind.Value, t.Request.Status.Value, strings.ToLower(t.Request.Error.Value)
	isListing := t.models.Status == http.StatusOK
	switch {
	case isBusy(t.models.Status) || (isListing && len(t.models.Names) == 0):
		return true
	case mayPass(kind, status):
		return after < faultPatience
	case isListing && !t.models.Has(t.Server.Model):
		return false
	case strings.Contains(message, "model") && (status == http.StatusNotFound || strings.Contains(message, "not found")):
		return true
	}
	return status == http.StatusNotFound && isListing && after < faultPatience
}
