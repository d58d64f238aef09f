package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/setting"
	"loadcell/internal/measure/drive"
	"loadcell/internal/record"
)

const (
	maxRate         = 1e6
	defaultMaxUsers = 10_000
	// usersBudget is longer than a search over rates needs, since each trial waits for whole conversations.
	usersBudget = quantity.Duration(8 * time.Hour)
	// maxSpan keeps every time of a trial well inside a time.Duration.
	maxSpan = 365 * 24 * time.Hour
)

// WorkloadSettings is a workload of requests as it is being set.
type WorkloadSettings struct {
	// List has them all: Common are those of every workload, Fixed those that
	// fix its load, and Search and Sweep those of the studies that choose it.
	setting.List
	Common, Fixed, Search, Sweep setting.List
	w                            record.Workload
	search                       record.Search

	// A plan has what follows from these, in their place.
	Capacity     bool              `for:"file" help:"search for the highest rate, or the most users, that is sustained, in place of a fixed load"`
	Preset       string            `group:"Request" holds:"text" help:"start from a named shape of traffic: "`
	Mix          []string          `group:"Request" holds:"classes" help:"a class of a mix, as 'NAME weight=3 input-tokens=200 slo=ttft<=1s'; once for each"`
	Data         string            `group:"Data" holds:"file" vllm:"dataset-path" help:"a file of prompts to send, a trace to replay, or a file or directory of agent sessions"`
	Text         string            `group:"Data" holds:"file" help:"a file or directory of your own running text, to cut prompts from in place of made-up words"`
	MaxThinkTime quantity.Duration `group:"Data" help:"shorten any longer pause in the sessions of --data to this"`
	DataNonce    bool              `group:"Data" help:"put a nonce before each prompt of --data, so that none is cached"`
	TraceStart   offset            `group:"Data" help:"replay a trace from this far in, as in 10m, or from peak, its busiest stretch of --duration"`
	Speed        float64           `group:"Data" for:"fixed" default:"1" help:"replay a trace this many times as fast"`
}

// NewWorkloadSettings returns the default workload.
func NewWorkloadSettings(name string) *WorkloadSettings {
	s := &WorkloadSettings{w: record.Workload{Name: name}}
	s.Common = slices.Concat(setting.Bind(&s.w, ForAll), setting.Bind(s, ForAll))
	s.Fixed = slices.Concat(setting.Bind(&s.w, ForFixedLoad), setting.Bind(s, ForFixedLoad))
	s.Search = setting.Bind(&s.search, ForAll)
	s.List = slices.Concat(s.Fixed, s.Common, setting.Bind(s, ForFile), s.Search, setting.Bind(&s.search, ForFile))
	s.Find("preset").Help += presetNames()
	return s
}

// Resolve checks the settings against each other and fills in what follows from them.
func (s *WorkloadSettings) Resolve() (record.Workload, error) {
	w := s.w
	if err := cmp.Or(s.check(), s.CheckBounds(), s.checkSpan()); err != nil {
		return w, err
	}
	switch {
	case w.Sweep != nil:
		if err := s.resolveSweep(&w); err != nil {
			return w, err
		}
	case s.Capacity:
		w.Concurrency = 0
		w.Search = new(s.search)
		w.Search.FixedWarmup = s.Given("warmup")
	case !s.Given("rate"):
		w.Arrival = quantity.Arrival{}
	case !s.Given("concurrency"):
		w.Concurrency = 0
	}
	if s.Given("requests") {
		w.Duration = 0
	}
	if !s.Given("warmup") {
		w.Warmup = quantity.Duration((time.Duration(w.Duration) / 6).Round(time.Millisecond))
	}
	if err := s.resolveTraffic(&w); err != nil {
		return w, err
	}
	if err := s.resolveData(&w); err != nil {
		return w, err
	}
	if err := cmp.Or(s.checkMedia(&w), s.resolveText(&w), s.resolveSearch(&w)); err != nil {
		return w, err
	}
	// Sessions are joined part-way, so they need no time to settle.
	if !s.Given("warmup") && w.IsTimed() && !w.HasSessions() {
		w.Settling = settling(w)
		w.Warmup += w.Settling
	}
	return w, nil
}

// resolveSearch settles whether a search is over rates or users. Turns wait for their replies, so no rate describes them.
func (s *WorkloadSettings) resolveSearch(w *record.Workload) error {
	switch {
	case w.Search == nil:
		return nil
	case !w.Search.Users && !w.HasConversations():
		return s.refuse("is for a search over users; add --users", "think-time", "max-users")
	case w.IsTrace():
		return setting.Refuse("users", "cannot go with a trace, which has its own times; without it, the search is over the trace's speed")
	}
	w.Search.Users = true
	if !s.Given("budget") {
		w.Search.Budget = usersBudget
	}
	w.Search.MaxUsers = cmp.Or(w.Search.MaxUsers, defaultMaxUsers)
	w.Arrival = quantity.Arrival{}
	return s.refuse("cannot go with a search over users, who each send when their last reply has come; --max-users limits it", "arrival", "max-rate")
}

func (s *WorkloadSettings) check() error {
	switch w := s.w; {
	case s.Given("rate") && !(w.Rate > 0 && w.Rate <= maxRate):
		return setting.Refuse("rate", "must be above 0 and at most %.0f requests a second; to send as fast as the server answers, use --concurrency", maxRate)
	case s.Given("arrival") && !s.Given("rate") && !s.Capacity && w.Sweep == nil:
		return setting.Refuse("arrival", "needs --rate; without one, a request is sent whenever another ends")
	case w.Concurrency < 1 || w.Concurrency > drive.MaxInFlight:
		return setting.Refuse("concurrency", "must be from 1 to the limit of %d requests in flight", drive.MaxInFlight)
	case s.Given("requests") && s.Given("duration"):
		return setting.Blame(errors.New("give --duration or --requests, not both"), "duration")
	case !s.Capacity && s.Search.FirstGiven() != "":
		return setting.Refuse(s.Search.FirstGiven(), "is for a capacity search; add capacity: true")
	case !s.Capacity && s.Given("cost-per-hour"):
		return setting.Refuse("cost-per-hour", "is a variant's setting; move it there")
	case s.Capacity && s.Fixed.FirstGiven() != "":
		return setting.Refuse(s.Fixed.FirstGiven(), "cannot go with a capacity search, which chooses the load itself")
	}
	return nil
}

func (s *WorkloadSettings) checkSpan() error {
	switch w := s.w; {
	case time.Duration(max(w.Duration, w.Warmup, w.Timeout)) > maxSpan, w.Rate > 0 && float64(max(w.Requests, 1))/w.Rate > maxSpan.Seconds():
		return setting.Blame(errors.New("a trial cannot last over a year; shorten it, or raise --rate"), "rate")
	case w.Rate > 0 && w.Requests == 0 && w.Rate*w.Duration.Seconds() < 0.5:
		return setting.Blame(fmt.Errorf("at %g requests a second, a window of %v holds no request; raise --duration or use --requests", w.Rate, w.Duration), "duration")
	case float64(s.search.MinRequests)/s.search.MaxRate > maxSpan.Seconds():
		return setting.Blame(errors.New("a trial cannot last over a year; raise --max-rate, or lower --min-requests"), "max-rate", "min-requests")
	}
	return nil
}

// refuse fails if any of the settings was given.
func (s *WorkloadSettings) refuse(why string, names ...string) error {
	if i := slices.IndexFunc(names, s.Given); i >= 0 {
		return setting.Refuse(names[i], "%s", why)
	}
	return nil
}
