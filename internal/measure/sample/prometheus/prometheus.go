// Package prometheus samples the metrics of a deployment: each engine's queue and caches, and its exporters' pages.
package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"loadcell/internal/measure/api"
	"loadcell/internal/measure/sample"
	"loadcell/internal/record"
	"loadcell/internal/secret"
)

const (
	floor         = 500 * time.Millisecond
	scrapeTimeout = 10 * time.Second
	// firstScrapePatience bounds the wait for a scrape before the load.
	firstScrapePatience = 3 * time.Second
	// freshFor is how long that scrape may stand as the first reading.
	freshFor = 1500 * time.Millisecond
)

// Endpoint is a server's Prometheus endpoint. It lasts from trial to trial, so that what one learns, the next knows.
type Endpoint struct {
	// Model picks the series of a page that has several models. Without it, all count.
	Model string
	fetch func(ctx context.Context, address string) (io.ReadCloser, error)

	// takesExporters is for an address that a user named, and searchesPorts for those of a pod.
	takesExporters, searchesPorts bool

	// addresses are those still worth asking. A sampler may leave a slow reading behind, which also sets them.
	addresses atomic.Pointer[[]string]
	// slow says that a trial waited in vain for a first scrape, and balanced that several servers answer.
	slow, balanced atomic.Bool
}

// NewEndpoint returns the endpoint that is at the first of addresses to have an engine's metrics.
// fetch returns the body of a reply, or an api.StatusError for any status but 200.
func NewEndpoint(addresses []string, fetch func(ctx context.Context, address string) (io.ReadCloser, error)) *Endpoint {
	m := &Endpoint{fetch: fetch}
	m.addresses.Store(&addresses)
	return m
}

// uselessReply is the error of an address that answered, but not with an engine's metrics.
type uselessReply struct{ error }

// scrape asks each address in turn, and keeps the one that answers. If all
// refuse, only the first is kept, so the search costs its requests once.
func (m *Endpoint) scrape(ctx context.Context) (page, error) {
	asked := m.addresses.Load() // a pod may be given others meanwhile
	addresses := *asked
	var first error
	kept := addresses[:1]
	for _, address := range addresses {
		found, err := m.scrapeAt(ctx, address, m.searchesPorts && len(addresses) > 1)
		if err == nil {
			m.addresses.CompareAndSwap(asked, &[]string{address})
			return found, nil
		}
		first = cmp.Or(first, fmt.Errorf("%s: %w", secret.URL(address), err))
		status, refused := errors.AsType[api.StatusError](err)
		if _, useless := errors.AsType[uselessReply](err); !refused && !useless && !m.searchesPorts {
			return page{}, first // the next address is on the same server
		}
		if mayPass(status) || m.searchesPorts {
			kept = addresses
		}
	}
	m.addresses.CompareAndSwap(asked, &kept)
	return page{}, first
}

// mayPass reports whether a status tells of the moment, and not of the address. llama.cpp without --metrics gives 501.
func mayPass(status api.StatusError) bool {
	return status == http.StatusTooManyRequests || status > http.StatusNotImplemented
}

func (m *Endpoint) scrapeAt(ctx context.Context, address string, isAGuess bool) (page, error) {
	if isAGuess {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, firstScrapePatience)
		defer cancel()
	}
	body, err := m.fetch(ctx, address)
	if err != nil {
		return page{}, err
	}
	defer body.Close()
	found, err := parsePage(body)
	if err == nil && m.Model != "" {
		err = found.engine.keepModel(m.Model)
	}
	const engines = "vLLM, SGLang, llama.cpp, TGI, TEI, TensorRT-LLM or NIM"
	switch {
	case err != nil || found.isEngines():
	case found.isBinary && len(found.kinds()) == 0:
		err = uselessReply{errors.New("its reply is not text: it may be compressed, or protobuf; have it served plain")}
	case !m.takesExporters:
		err = uselessReply{errors.New("it has no metric known from " + engines)}
	case len(found.kinds()) == 0:
		err = uselessReply{errors.New("it has no metric known from " + engines + ", nor from dcgm-exporter, AMD's exporter, node_exporter or cAdvisor")}
	}
	return found, err
}

// Open returns a source for one trial. It scrapes before it returns, so that the
// counters' zero precedes the load, however short that is. If ctx ends first, the
// source scrapes beside the load. One whose first answer is of no use does not ask again.
func (m *Endpoint) Open(ctx context.Context) sample.Source {
	trial := &scraper{endpoint: m}
	source := sample.Source{Name: record.SourceEngine, Floor: floor, Baseline: true, Read: trial.read}
	trial.prefixes.balanced = m.balanced.Load()
	if m.slow.Load() {
		return source
	}
	patient, cancel := context.WithTimeout(ctx, firstScrapePatience)
	defer cancel()
	trial.early, trial.earlyErr = m.scrape(patient)
	if trial.earlyErr == nil || patient.Err() == nil {
		trial.freshUntil = time.Now().Add(freshFor)
	} else if ctx.Err() == nil {
		m.slow.Store(true)
	}
	return source
}

type scraper struct {
	endpoint       *Endpoint
	worked, absent bool
	prefixes       prefixCounters
	decoding       decodingCounters
	// early and earlyErr are the outcome of the scrape before the load, which stands until freshUntil.
	early      page
	earlyErr   error
	freshUntil time.Time
}

func (m *scraper) read(ctx context.Context, notes sample.Notes) (record.Sample, error) {
	if m.absent {
		return record.Sample{}, sample.ErrFinished
	}
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	found, err := m.early, m.earlyErr
	if !time.Now().Before(m.freshUntil) {
		found, err = m.endpoint.scrape(ctx)
	}
	m.freshUntil = time.Time{}
	switch {
	case err == nil:
		m.worked = true
		return record.Sample{Readings: m.readings(found.engine, notes)}, nil
	case m.worked || ctx.Err() != nil: // a slow endpoint is not an absent one
		notes.Unavailable("server metrics at times", err)
		return record.Sample{}, nil
	}
	m.absent = true
	notes.Unavailable("server metrics", withEngineAdvice(err))
	return record.Sample{}, sample.ErrFinished
}

func withEngineAdvice(err error) error {
	if status, _ := errors.AsType[api.StatusError](err); status/100 == 3 {
		return fmt.Errorf("%w; no redirect is followed, so give --metrics-url the page's own address", err)
	}
	return fmt.Errorf("%w; llama.cpp needs --metrics, SGLang --enable-metrics, TensorRT-LLM return_perf_metrics, and Ollama has none", err)
}

func (m *scraper) readings(found scrape, notes sample.Notes) record.Readings {
	s := record.Readings{
		record.RequestsWaiting: found.waiting(),
		record.RequestsRunning: found.first(runningMetrics).sum(),
		record.KVCacheUsage:    found.first(kvUsageMetrics).mean(),
	}
	s[record.PrefixHitTokens], s[record.PrefixQueryTokens] = m.prefixes.add(found)
	m.decoding.add(found, s)
	if !s[record.PrefixHitTokens].Known {
		s[record.PrefixHitGauge] = found.first(hitGaugeMetrics).mean()
	}
	switch {
	case m.prefixes.balanced:
		m.endpoint.balanced.Store(true)
		s[record.SeveralServers] = record.Flag(true)
		notes.Unavailable("prefix hit rate", errors.New("the counters go back and forth, as when a balancer passes scrapes to several replicas, "+
			"and each reading of the queue is then of one replica; name each of them with --metrics-url"))
	case m.prefixes.restarted:
		notes.Unavailable("count of prefix hits for one period", errors.New("the server's counters fell, as they do at a restart"))
	}
	return s
}
