package prometheus

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"loadcell/internal/kit/alarm"
	"loadcell/internal/measure/sample"
	"loadcell/internal/measure/sample/pods"
	"loadcell/internal/record"
)

const (
	// Pods are listed every listEvery, or less often if kubectl would take more than a twentieth of a core.
	listEvery      = 2 * time.Second
	restPerListing = 20
)

// podGroup is the pods of one selector.
type podGroup struct {
	fleet *Fleet
	name  string
	find  func(context.Context) (found []pods.Pod, cost time.Duration, err error)

	mu sync.Mutex
	// byName is nil until the pods have been listed.
	byName map[string]*listedPod
	rest   time.Duration
	err    error
}

type listedPod struct {
	*member
	addresses []string
}

// AddPods adds the pods that find lists, now and later. find also gives the CPU time that it took.
func (f *Fleet) AddPods(name string, find func(context.Context) ([]pods.Pod, time.Duration, error)) {
	f.groups = append(f.groups, &podGroup{fleet: f, name: name, find: find})
}

// list brings the members up to date. If it fails, they stay as they were.
func (g *podGroup) list(ctx context.Context) {
	found, cost, err := g.find(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.rest = max(listEvery, restPerListing*cost); errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	if g.err = err; err != nil {
		return
	}
	now := map[string]*listedPod{}
	for _, pod := range found {
		listed := g.byName[pod.Name]
		if listed == nil {
			listed = &listedPod{member: g.fleet.newMember(pod.Name)}
			listed.group, listed.takesExporters, listed.searchesPorts = g, true, true
		}
		// A StatefulSet's pod keeps its name when it is replaced, and has no address meanwhile.
		if len(pod.Addresses) > 0 && !slices.Equal(listed.addresses, pod.Addresses) {
			listed.addresses = pod.Addresses
			listed.Endpoint.addresses.Store(&pod.Addresses)
		}
		if pod.Node != "" {
			listed.node.Store(&pod.Node)
		}
		listed.isReady.Store(pod.IsReady)
		now[pod.Name] = listed
	}
	for name, listed := range g.byName {
		listed.isGone.Store(now[name] == nil)
	}
	g.byName = now
}

func (g *podGroup) members() (members []*member) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(g.byName)) {
		members = append(members, g.byName[name].member)
	}
	return members
}

// kinds are those of every pod that has answered.
func (g *podGroup) kinds() (kinds []string) {
	for _, m := range g.members() {
		kinds = append(kinds, m.knownKinds()...)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func (g *podGroup) state() (rest time.Duration, isListed bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.rest, g.byName != nil, g.err
}

// follow returns a source that adds one for each pod that comes. kubectl runs beside it, so that the trial's end need not wait.
func (g *podGroup) follow(t *trial) sample.Source {
	watched := map[*member]bool{}
	for _, m := range g.members() {
		watched[m] = true
	}
	_, wasListed, _ := g.state()
	listing, stop := context.WithCancel(context.Background())
	start := sync.OnceFunc(func() {
		go func() {
			for rest, _, _ := g.state(); alarm.Pause(listing, rest) == nil; rest, _, _ = g.state() {
				g.list(listing)
			}
		}()
	})
	wasUnknown := false
	read := func(_ context.Context, out sample.Outlet) error {
		start()
		_, isListed, err := g.state()
		if err != nil {
			out.Unavailable("list of pods", err)
		} else if isListed && len(watched) == 0 {
			out.Unavailable("server metrics", errors.New("no pod matched; for another namespace than kubectl's own, add ?namespace=NAME"))
		}
		if !isListed || wasUnknown {
			out.Deliver(record.Sample{Source: record.SourceUnknown, Readings: record.Readings{record.TargetDown: record.Flag(!isListed)}})
		}
		wasUnknown = !isListed
		for _, m := range g.members() {
			if !watched[m] {
				watched[m] = true
				w := t.newWatch(m)
				w.isNew = wasListed
				out.Add(w.source())
			}
		}
		wasListed = isListed
		return nil
	}
	return sample.Source{Name: record.SourceEngine, Label: g.name, Floor: t.floor, ReadMany: read, Close: stop}
}
