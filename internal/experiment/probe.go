package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"loadcell/internal/record"
	"loadcell/internal/wire"
	"loadcell/internal/workload"
)

const (
	// A model that is let stop answers the probe's question in far fewer than probeTokens.
	probeTokens   = 32
	probeQuestion = "\nIgnore the words above. Reply with the one word OK."
	// settleTime lets the server go idle between the probe and the load.
	settleTime  = 500 * time.Millisecond
	listTimeout = 10 * time.Second
	// A server that fails now and then must still be measured, so a probe gets several tries.
	probeTries = 4
	retryPause = 200 * time.Millisecond
)

// prober finds out, with a few unmeasured requests, how to ask a server.
type prober struct {
	client   *wire.Client
	workload record.Workload
	nonce    string
	sent     int
	server   record.Server
}

// probe returns the model, the request fields that the server takes, whether
// replies can be made exactly as long as asked, and how it counts prompts.
func (r *runner) probe(ctx context.Context, t *target, w record.Workload) (record.Server, error) {
	p := &prober{
		client: t.client, workload: w, nonce: r.probeNonce + " " + t.variant.Name + " " + w.Name,
		server: record.Server{Model: t.variant.Model, Dialect: wire.DefaultDialect(!w.NaturalOutput)},
	}
	if t.variant.NoProbe {
		return p.server, nil
	}
	r.watcher.Say("Probing " + t.client.Endpoint.String())
	if err := p.run(ctx); err != nil {
		return p.server, cmp.Or(ctx.Err(), err)
	}
	return p.server, pause(ctx, settleTime)
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (p *prober) run(ctx context.Context) error {
	listing, cancel := context.WithTimeout(ctx, min(listTimeout, time.Duration(p.workload.Timeout)))
	models, err := p.client.Models(listing)
	cancel()
	// If listing fails for any other reason that matters, the first request says so better.
	if errors.Is(err, wire.ErrSilent) {
		return unmeasuredf("%s: %w. Check its host and port, and whether it is http or https.", p.client.Endpoint, err)
	}
	if p.server.Model == "" && len(models) > 0 {
		if p.server.Model = models[0]; len(models) > 1 {
			p.note("the server has %d models and the first, %q, was measured; choose with --model", len(models), models[0])
		}
	}
	reply := p.negotiate(ctx)
	if err := p.checkModel(models, reply); err != nil {
		return err
	}
	if reply.ErrorKind != "" && !overran(reply) {
		return p.failure(reply)
	}
	p.server.Fingerprint = reply.Fingerprint
	if reply = p.findCap(ctx, reply); reply.ErrorKind != "" {
		return unmeasuredf("%s takes no limit on a reply's length, as max_tokens or max_completion_tokens; see the server's settings", p.client.Endpoint)
	}
	p.findExactness(ctx, reply)
	if reply.Usage.Input.Value == 0 {
		return nil
	}
	return p.calibrate(ctx)
}

func (p *prober) note(format string, args ...any) {
	p.server.Notes = append(p.server.Notes, fmt.Sprintf(format, args...))
}

func (p *prober) failure(reply *wire.Reply) error {
	return unmeasuredf("%s: %s", p.client.Endpoint, record.Explain(reply.ErrorKind, reply.Status, reply.Error))
}

// ask sends a prompt of that many words, followed by text, and tries again after a passing failure.
func (p *prober) ask(ctx context.Context, words int, text string, outputTokens int) *wire.Reply {
	for try := 1; ; try++ {
		reply := p.askOnce(ctx, words, text, outputTokens)
		if try == probeTries || !mayPass(reply) || pause(ctx, retryPause) != nil {
			return reply
		}
	}
}

// mayPass reports whether a reply failed in a way that the next might not. A
// timeout might not either, but waiting for it again would look like a hang.
func mayPass(reply *wire.Reply) bool {
	switch reply.ErrorKind {
	case record.ErrServerError, record.ErrTruncated, record.ErrMalformed:
		return true
	case record.ErrHTTPStatus:
		return reply.Status == http.StatusTooManyRequests || reply.Status >= http.StatusInternalServerError
	default:
		return false
	}
}

func (p *prober) askOnce(ctx context.Context, words int, text string, outputTokens int) *wire.Reply {
	p.sent++
	body := p.client.Endpoint.Body(wire.Ask{
		Model: p.server.Model, Dialect: p.server.Dialect,
		Prompt: workload.ProbePrompt(words, p.nonce, p.sent) + text, OutputTokens: outputTokens,
	})
	return p.client.Do(ctx, wire.Call{
		ID: fmt.Sprintf("probe-%d", p.sent), Body: body,
		Timeout: time.Duration(p.workload.Timeout), MaxChunks: outputTokens + probeTokens,
	})
}

func (p *prober) askQuestion(ctx context.Context) *wire.Reply {
	return p.ask(ctx, 4, probeQuestion, probeTokens)
}

// negotiate leaves out, one at a time, the optional fields that the server rejects.
func (p *prober) negotiate(ctx context.Context) *wire.Reply {
	for {
		reply := p.askQuestion(ctx)
		if reply.Status != http.StatusBadRequest && reply.Status != http.StatusUnprocessableEntity {
			return reply
		}
		dialect, names := &p.server.Dialect, func(field string) bool { return strings.Contains(reply.Error, field) }
		switch {
		case dialect.IgnoreEOS && names("ignore_eos"):
			dialect.IgnoreEOS = false
		case dialect.CapField == wire.MaxTokens && names(wire.MaxCompletionTokens):
			dialect.CapField = wire.MaxCompletionTokens
		case dialect.StreamUsage && (names("stream_options") || names("include_usage")):
			dialect.StreamUsage = false
		case dialect.Temperature && names("temperature"):
			dialect.Temperature = false
			p.note("the server rejects temperature 0, so it samples at its default")
		case dialect.IgnoreEOS: // the likeliest cause, when none is named
			dialect.IgnoreEOS = false
		default:
			return reply
		}
	}
}

// checkModel refuses a name that the server does not have, even if it answers
// with another model, as llama.cpp does: the figures would carry the wrong name.
func (p *prober) checkModel(models []string, reply *wire.Reply) error {
	asked := p.server.Model
	if len(models) == 0 || slices.Contains(models, asked) || slices.Contains(models, asked+":latest") {
		return nil
	}
	listed := strings.Join(models[:min(len(models), 10)], ", ")
	if reply.Status == http.StatusNotFound || reply.Status == http.StatusBadRequest || slices.Contains(models, reply.Model) {
		return unmeasuredf("%s has no model called %q. It has: %s. Name one with --model, or leave --model out.", p.client.Endpoint, asked, listed)
	}
	p.note("the server does not list the model %q, only %s; check which one answered", asked, listed)
	return nil
}

func outputTokens(reply *wire.Reply) int { return reply.Usage.Output.Or(reply.Chunks) }

// overran reports whether a reply went well past the probe's cap.
func overran(reply *wire.Reply) bool {
	return reply.Chunks > 2*probeTokens || outputTokens(reply) > probeTokens+2
}

// findCap tries the cap's other name when the first was ignored.
func (p *prober) findCap(ctx context.Context, reply *wire.Reply) *wire.Reply {
	if !overran(reply) {
		return reply
	}
	p.server.Dialect.CapField = wire.MaxCompletionTokens
	if second := p.askQuestion(ctx); second.ErrorKind == "" && !overran(second) {
		return second
	}
	p.server.Dialect.CapField = wire.MaxTokens
	return reply
}

func (p *prober) findExactness(ctx context.Context, reply *wire.Reply) {
	dialect := &p.server.Dialect
	switch {
	case p.workload.NaturalOutput:
	case overran(reply):
		p.server.NaturalOutput = "the server ignores the cap on a reply's length"
	case !dialect.IgnoreEOS:
		p.server.NaturalOutput = "the server rejects ignore_eos"
	case reply.Fingerprint == "fp_ollama": // it passes the test below with any model that talks at length
		dialect.IgnoreEOS, p.server.NaturalOutput = false, "Ollama cannot be made to ignore the end of a reply"
	case outputTokens(reply) == probeTokens:
	default:
		dialect.MinTokens = true
		if again := p.askQuestion(ctx); again.ErrorKind != "" || outputTokens(again) != probeTokens {
			dialect.MinTokens = false
			p.server.NaturalOutput = fmt.Sprintf("the server gave %d tokens when told to give %d", outputTokens(reply), probeTokens)
		}
	}
}

// calibrate fits a line to the server's counts of two short prompts, then tries
// the workload's longest, which also shows at once whether that fits the context.
func (p *prober) calibrate(ctx context.Context) error {
	longest := max(p.workload.InputTokens.High, int(p.workload.InputTokens.Mean))
	shortWords, mediumWords := 10, min(max(longest/2, 22), 410)
	short, err := p.count(ctx, shortWords)
	if err != nil {
		return err
	}
	medium, err := p.count(ctx, mediumWords)
	if err != nil {
		return err
	}
	if short == 0 || medium <= short {
		p.note("the server counts %d tokens for a prompt of %d words and %d for one of %d, so prompts are not calibrated", short, shortWords, medium, mediumWords)
		return nil
	}
	fit := func(words, tokens int) record.Calibration {
		perWord := float64(tokens-short) / float64(words-shortWords)
		return record.Calibration{PerWord: perWord, Overhead: float64(short) - perWord*float64(shortWords)}
	}
	p.server.Calibration = fit(mediumWords, medium)
	longWords := workload.WordsFor(longest, p.server.Calibration)
	if longWords <= mediumWords {
		return nil
	}
	long, err := p.count(ctx, longWords)
	// A count that falls short of an exact fit, or far short of any, is a prompt
	// that the server cut. Fitting it would hide the cut from the trial.
	perWord := p.server.Calibration.PerWord
	if cut := long < longest && (perWord == math.Trunc(perWord) || float64(long) < 0.95*float64(longest)); err == nil && !cut {
		p.server.Calibration = fit(longWords, long)
	}
	return err
}

// count returns the server's count for a prompt of that many words.
func (p *prober) count(ctx context.Context, words int) (int, error) {
	tokens := 1
	if !p.server.Dialect.IgnoreEOS {
		tokens = probeTokens // hosted reasoning models refuse a cap of one
	}
	reply := p.ask(ctx, words, "", min(tokens, max(p.workload.OutputTokens.High, int(p.workload.OutputTokens.Mean))))
	if reply.ErrorKind != "" && reply.ErrorKind != record.ErrTooLarge {
		return 0, p.failure(reply)
	}
	return reply.Usage.Input.Value, nil
}
