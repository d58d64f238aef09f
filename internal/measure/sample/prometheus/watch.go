package prometheus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"loadcell/internal/measure/api"
	"loadcell/internal/measure/sample"
	"loadcell/internal/measure/sample/exporter"
	"loadcell/internal/record"
)

// watch reads one member during one trial.
type watch struct {
	*member
	trial *trial
	phase float64
	// early is the outcome of the scrape before the load, until it has been read.
	early *answer
	parts []*part
	// isNew says that its pod was not serving when the trial began, and has yet to.
	isNew, hasAnswered bool
	// wasDownAs has the kinds under which it was recorded as down before it had ever answered.
	wasDownAs []string
	// told has the machine that each kind's samples last named.
	told map[string]string
}

// newMachine is empty unless it is news, so that samples stay short.
func (w *watch) newMachine(source string) string {
	machine := w.machine()
	if w.told[source] == machine {
		return ""
	}
	w.told[source] = machine
	return machine
}

type answer struct {
	page page
	err  error
	at   time.Time
}

// part is one kind of source on a member's page.
type part struct {
	source, label string
	read          func(page, time.Time, sample.Notes) record.Readings
	// owner has some of its subjects, or all if isRepeat.
	owner    *watch
	isRepeat bool
}

func (w *watch) source() sample.Source {
	w.isNew = w.isNew || (w.group != nil && !w.isReady.Load() && len(w.parts) == 0)
	source := sample.Source{Name: record.SourceEngine, Label: w.name, Floor: w.trial.floor, Phase: w.phase, Baseline: w.early != nil, ReadMany: w.read}
	if w.isTheServer() {
		source.Label = ""
	}
	return source
}

func (w *watch) isTheServer() bool {
	return w.trial.isLone && w.isUnnamed && (w.knownKinds() == nil || slices.Contains(w.knownKinds(), record.SourceEngine))
}

func (w *watch) ask(ctx context.Context) answer {
	if len(*w.addresses.Load()) == 0 {
		return answer{err: errors.New("its pod has no address yet, or no port; give one as in kubernetes:app=vllm?port=8000"), at: time.Now()}
	}
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	found, err := w.scrape(ctx)
	if err != nil {
		found = page{}
	}
	return answer{found, err, time.Now()}
}

// meet adds a part for each kind that is on a page for the first time.
func (w *watch) meet(found page) {
	for _, source := range found.kinds() {
		if slices.ContainsFunc(w.parts, func(p *part) bool { return p.source == source }) {
			continue
		}
		p := &part{source: source, label: w.name}
		if taken, _ := w.trial.claim(w, "label "+source+" "+w.name); taken != nil {
			p.label = fmt.Sprintf("%s (%s)", w.name, w.place())
		}
		address := strings.Replace((*w.addresses.Load())[0], "//localhost:", "//127.0.0.1:", 1)
		if source == record.SourceEngine {
			w.meetEngine(p, address)
		} else {
			w.meetExporter(p, address, found)
		}
		w.parts = append(w.parts, p)
		if !slices.Contains(w.knownKinds(), source) {
			w.kinds.Store(new(append(slices.Clone(w.knownKinds()), source)))
		}
	}
}

func (w *watch) meetEngine(p *part, address string) {
	engine := &scraper{endpoint: w.Endpoint}
	engine.prefixes.balanced = w.balanced.Load()
	p.read = func(found page, _ time.Time, notes sample.Notes) record.Readings {
		return engine.readings(found.engine, notes)
	}
	if w.trial.isLone && w.isUnnamed {
		p.label = ""
	}
	// A pod may get the address of one that has gone.
	if _, owner := w.trial.claim(w, "engine "+address); owner != nil && !owner.isGone.Load() {
		p.owner, p.isRepeat = owner, true
	}
}

func (w *watch) meetExporter(p *part, address string, found page) {
	kind := exporter.Kinds[slices.IndexFunc(exporter.Kinds, func(k *exporter.Kind) bool { return k.Source == p.source })]
	meter := kind.NewMeter(w.name)
	subjects := meter.Subjects(found.exported)
	if len(subjects) == 0 {
		subjects = []string{p.source + " " + address}
	}
	var skip []string
	skip, p.owner = w.trial.claim(w, subjects...)
	if p.isRepeat = len(skip) == len(subjects); p.isRepeat {
		skip = nil
	}
	p.read = func(found page, at time.Time, notes sample.Notes) record.Readings {
		return meter.Read(found.exported, at, skip, notes)
	}
}

func (w *watch) read(ctx context.Context, out sample.Outlet) error {
	if w.isGone.Load() {
		w.leave(out)
		return sample.ErrFinished
	}
	got := w.early
	if w.early = nil; got == nil || time.Since(got.at) >= freshFor {
		got = new(w.ask(ctx))
	}
	w.meet(got.page)
	kinds := got.page.kinds()
	for _, p := range w.parts {
		s := record.Sample{Source: p.source, Label: p.label, Machine: w.newMachine(p.source)}
		if slices.Contains(kinds, p.source) {
			s.Readings = p.read(got.page, got.at, out)
		}
		if s.IsEmpty() {
			s.Readings = record.Readings{record.TargetDown: record.Flag(true)}
		}
		if p.source != record.SourceEngine { // its totals are divided by time
			s.TimeS = -time.Since(got.at).Seconds()
		} else if w.isNew {
			s.Readings[record.TargetCame] = record.Flag(true)
		}
		if p.isRepeat {
			s.Readings[record.CountedElsewhere] = record.Flag(true)
		}
		if p.owner != nil {
			out.Warn(fmt.Sprintf("it reads what %s does, which the fleet's figures count once", p.owner.name))
		}
		out.Deliver(s)
	}
	if got.err != nil {
		return w.fail(got.err, out)
	}
	// What it was taken for, while it was down, and has proved not to be.
	for _, source := range w.wasDownAs {
		if !slices.Contains(kinds, source) {
			out.Deliver(record.Sample{Source: source, Readings: record.Readings{record.TargetDown: record.Flag(false)}})
		}
	}
	w.isNew, w.hasAnswered, w.wasDownAs = false, true, nil
	return nil
}

// fail records a member that is down, under each kind that it may be, so that no sum of the fleet passes for whole.
func (w *watch) fail(why error, out sample.Outlet) error {
	if w.hasAnswered {
		out.Unavailable("server metrics at times", why)
		return nil
	}
	isStarting := w.isNew && !w.isReady.Load()
	for _, source := range w.likelyKinds() {
		if w.isTheServer() || (isStarting && source == record.SourceEngine) {
			continue
		}
		readings := record.Readings{record.TargetDown: record.Flag(true)}
		if w.isNew && source == record.SourceEngine {
			readings[record.TargetCame] = record.Flag(true)
		}
		out.Deliver(record.Sample{Source: source, Machine: w.newMachine(source), Readings: readings})
		if !slices.Contains(w.wasDownAs, source) {
			w.wasDownAs = append(w.wasDownAs, source)
		}
	}
	status, isRefused := errors.AsType[api.StatusError](why)
	_, isUseless := errors.AsType[uselessReply](why)
	switch {
	case isStarting:
		out.Unavailable("server metrics while its pod was not ready", why)
	case (isRefused && !mayPass(status)) || (isUseless && !w.takesExporters):
		out.Unavailable("server metrics", withEngineAdvice(why))
		return sample.ErrFinished
	default:
		out.Unavailable("server metrics", why)
	}
	return nil
}

// likelyKinds are those of an earlier trial, or else those of the other pods of its selector.
func (w *watch) likelyKinds() []string {
	kinds := w.knownKinds()
	if kinds == nil && w.group != nil {
		kinds = w.group.kinds()
	}
	if kinds == nil {
		return []string{record.SourceUnknown}
	}
	return kinds
}

// leave ends an engine with its pod. An exporter's GPUs or machine may well run on, so its end is a gap.
func (w *watch) leave(out sample.Outlet) {
	for _, source := range w.likelyKinds() {
		switch {
		case source == record.SourceEngine && (w.hasAnswered || len(w.wasDownAs) > 0):
			out.Deliver(record.Sample{Source: source, Readings: record.Readings{record.TargetWent: record.Flag(true)}})
		case source != record.SourceEngine && w.hasAnswered:
			out.Deliver(record.Sample{Source: source, Readings: record.Readings{record.TargetDown: record.Flag(true)}})
			out.Unavailable("server metrics at times", errors.New("its pod has gone"))
		}
	}
}
