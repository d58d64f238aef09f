package prometheus

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"loadcell/internal/measure/api"
	"loadcell/internal/measure/sample"
	"loadcell/internal/record"
	"loadcell/internal/secret"
)

// ManyMembers is the size above which a fleet is scraped at wideFloor.
const ManyMembers = 20

const (
	wideFloor = time.Second
	// fleetPatience bounds the wait for the scrapes before the load, so that one that hangs does not age the others'.
	fleetPatience = time.Second
)

// Fleet is all that is scraped for one variant. It lasts from trial to trial.
type Fleet struct {
	model string
	fetch func(ctx context.Context, address string) (io.ReadCloser, error)
	// named are those of --metrics-url. servers are the variant's own URLs, which are asked if no other member may be an engine.
	named, servers []*member
	groups         []*podGroup
}

// NewFleet returns an empty fleet. model and fetch are those of each Endpoint.
func NewFleet(model string, fetch func(ctx context.Context, address string) (io.ReadCloser, error)) *Fleet {
	return &Fleet{model: model, fetch: fetch}
}

// member is one page of a fleet.
type member struct {
	*Endpoint
	name string
	// isUnnamed says that its name is only its address.
	isUnnamed bool
	// kinds are the sources that its page gives, once it has answered.
	kinds atomic.Pointer[[]string]

	// The rest is for a pod.
	group           *podGroup
	isReady, isGone atomic.Bool
	node            atomic.Pointer[string]
}

func (f *Fleet) newMember(name string, addresses ...string) *member {
	m := &member{Endpoint: NewEndpoint(addresses, f.fetch), name: name}
	m.Model = f.model
	return m
}

func (m *member) knownKinds() []string {
	if kinds := m.kinds.Load(); kinds != nil {
		return *kinds
	}
	return nil
}

// place is the member's address without a scheme, a login, a query or the usual path.
func (m *member) place() string {
	address, err := api.ParseURL((*m.addresses.Load())[0])
	if err != nil {
		return m.name
	}
	return address.Host + strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), "/metrics")
}

// machine is a Sample's.
func (m *member) machine() string {
	if node := m.node.Load(); node != nil {
		return record.NodePrefix + *node
	}
	for _, typed := range *m.addresses.Load() {
		if address, err := api.ParseURL(typed); err == nil {
			return strings.Replace(strings.ToLower(address.Hostname()), "localhost", "127.0.0.1", 1)
		}
	}
	return ""
}

// AddURL adds a value of --metrics-url. One without a path is asked at /metrics first.
func (f *Fleet) AddURL(typed string) error {
	name, text := secret.SplitName(typed)
	address, err := api.ParseURL(text)
	if err != nil {
		return err
	}
	addresses := []string{address.String()}
	if address.Path == "" || address.Path == "/" {
		address.Path = "/metrics"
		addresses = slices.Insert(addresses, 0, address.String())
	}
	m := f.newMember(name, addresses...)
	m.name, m.isUnnamed, m.takesExporters = cmp.Or(name, m.place()), name == "", true
	f.named = append(f.named, m)
	return nil
}

// AddServer adds one of the variant's URLs, by the addresses at which it may have metrics.
func (f *Fleet) AddServer(addresses []string) {
	m := f.newMember("", addresses...)
	m.name = m.place()
	m.kinds.Store(&[]string{record.SourceEngine})
	if !slices.ContainsFunc(f.servers, func(other *member) bool { return other.name == m.name }) {
		f.servers = append(f.servers, m)
	}
}

func (f *Fleet) members() []*member {
	members := slices.Clone(f.named)
	for _, group := range f.groups {
		members = append(members, group.members()...)
	}
	return members
}

// HasExporters reports whether a member has been found to be more than an engine.
func (f *Fleet) HasExporters() bool {
	return slices.ContainsFunc(f.members(), func(m *member) bool {
		return slices.ContainsFunc(m.knownKinds(), func(kind string) bool { return kind != record.SourceEngine })
	})
}

// Open returns the sources of one trial. As Endpoint.Open does, it scrapes before it returns.
func (f *Fleet) Open(ctx context.Context) (sources []sample.Source) {
	var listing sync.WaitGroup
	for _, group := range f.groups {
		listing.Go(func() { group.list(ctx) })
	}
	listing.Wait()
	members := f.members()
	t := &trial{floor: floor, owners: map[string]*watch{}}
	if len(members)+len(f.servers) > ManyMembers {
		t.floor = wideFloor
	}
	t.isLone = len(f.named) == 1 && len(f.groups) == 0 && f.named[0].isUnnamed
	watches := t.scrapeEarly(ctx, members)
	mayHaveEngine := slices.ContainsFunc(members, func(m *member) bool {
		return m.knownKinds() == nil || slices.Contains(m.knownKinds(), record.SourceEngine)
	}) || slices.ContainsFunc(f.groups, func(group *podGroup) bool { return len(group.members()) == 0 })
	switch {
	case mayHaveEngine:
	case len(f.servers) == 1:
		sources = append(sources, f.servers[0].Open(ctx))
		sources[0].Floor = t.floor
	default:
		watches = append(watches, t.scrapeEarly(ctx, f.servers)...)
	}
	for _, w := range watches {
		sources = append(sources, w.source())
	}
	for _, group := range f.groups {
		sources = append(sources, group.follow(t))
	}
	return sources
}

// trial is what the members of a fleet share during one trial.
type trial struct {
	floor time.Duration
	// isLone says that there is one member and it has no name, so that as an engine it is simply the server.
	isLone bool

	mu sync.Mutex
	// owners has the first watch to have read each engine, GPU, machine or container, and to have used each label.
	owners  map[string]*watch
	watches int
}

// scrapeEarly asks all at once, and lets them claim what they read in their order, so that each trial has the same owners.
func (t *trial) scrapeEarly(ctx context.Context, members []*member) (watches []*watch) {
	patience := fleetPatience
	if len(members) == 1 {
		patience = firstScrapePatience
	}
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var scraping sync.WaitGroup
	for _, m := range members {
		w := t.newWatch(m)
		watches = append(watches, w)
		if m.slow.Load() {
			continue
		}
		scraping.Go(func() {
			if early := w.ask(patient); early.err == nil || patient.Err() == nil {
				w.early = &early
			} else if ctx.Err() == nil {
				m.slow.Store(true)
			}
		})
	}
	scraping.Wait()
	for _, w := range watches {
		if w.early != nil {
			w.meet(w.early.page)
		}
	}
	return watches
}

func (t *trial) newWatch(m *member) *watch {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Steps of the golden ratio spread any number of turns evenly.
	_, phase := math.Modf(float64(t.watches) * math.Phi)
	t.watches++
	return &watch{member: m, trial: t, phase: phase, told: map[string]string{}}
}

// claim returns those of the subjects that another watch has, and that watch.
func (t *trial) claim(w *watch, subjects ...string) (taken []string, by *watch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, subject := range subjects {
		if t.owners[subject] = cmp.Or(t.owners[subject], w); t.owners[subject] != w {
			taken, by = append(taken, subject), t.owners[subject]
		}
	}
	return taken, by
}
