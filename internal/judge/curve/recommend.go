package curve

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

// Entry is a variant's curve, with what the rest of the run knows of it.
type Entry struct {
	*Curve
	Evidence *verdict.Cell
	// Barred says why it cannot be recommended whatever its curve, if it cannot.
	Barred string
	// Unproven says that it is barred only for want of evidence, so the others must still beat it.
	Unproven bool
}

// Recommendation says which variant to run under a workload, and at what load.
type Recommendation struct {
	Workload string `json:"workload"`
	// By is the metric: cost if every variant has a price, else output for each GPU if all are counted, else output.
	By string `json:"by"`
	// Variant and Load are the best by the figures. Winner is that variant too, if it is shown to beat every other.
	Variant record.Maybe[string] `json:"variant"`
	Load
	Winner record.Maybe[string] `json:"winner"`
	// TiedWith names those that it is not shown to beat.
	TiedWith []string    `json:"tied_with"`
	Ranking  []*Standing `json:"ranking"`
	// Leads and Crossovers are at equal speed for a user, whatever the limits.
	Leads      []Lead      `json:"leads"`
	Crossovers []Crossover `json:"crossovers"`
}

// Standing is a variant's place in a ranking.
type Standing struct {
	Variant string `json:"variant"`
	// Rank is shared by those that the first of them is not shown to beat. It is missing for one that is Out.
	Rank record.Count `json:"rank"`
	Out  string       `json:"out,omitempty"`
	// Value is the best of the metric inside the limits, which may lie between two points.
	Value record.Number `json:"value"`
	Low   record.Number `json:"low"`
	High  record.Number `json:"high"`
	// Withheld is the doubt for which the first of its rank is not said to beat it, though the figures say so.
	Withheld string `json:"withheld,omitempty"`

	Curve *Curve `json:"-"`

	entry Entry
	// shown is what its points inside the limits reach.
	shown reach
	// mayBeIn marks one that is Out, but only just missed the limits, or was not measured well enough to tell.
	mayBeIn bool
}

// Recommend ranks the variants of one workload.
func Recommend(entries []Entry, sameWithin float64) *Recommendation {
	curves := lists.Mapped(entries, func(e Entry) *Curve { return e.Curve })
	r := &Recommendation{Workload: entries[0].Workload, By: measures(curves...)[0], TiedWith: []string{}}
	var ranked, out []*Standing
	for _, e := range entries {
		if s := r.standingOf(e); s.Out == "" {
			ranked = append(ranked, s)
		} else {
			out = append(out, s)
		}
	}
	slices.SortStableFunc(ranked, func(a, b *Standing) int { return cmp.Compare(b.shown.value, a.shown.value) })
	for i, first := range ranked {
		for _, s := range ranked[i:] {
			if !s.Rank.Known && (s == first || (first.Rank.Value == i+1 && !r.beats(first, s, sameWithin))) {
				s.Rank = record.Some(i + 1)
			}
		}
	}
	slices.SortStableFunc(ranked, func(a, b *Standing) int { return a.Rank.Value - b.Rank.Value })
	r.Ranking = slices.Concat(ranked, out)
	r.findLeads(slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Barred != "" }), sameWithin)
	if len(ranked) == 0 {
		return r
	}
	best := ranked[0]
	r.Variant, r.Load = record.Some(best.Variant), best.Curve.Best.Load
	for _, s := range r.Ranking[1:] {
		if s.Rank.Value == 1 || (s.mayBeIn && !r.beats(best, s, sameWithin)) {
			r.TiedWith = append(r.TiedWith, s.Variant)
		}
	}
	if len(r.TiedWith) == 0 && len(entries) > 1 {
		r.Winner = r.Variant
	}
	return r
}

func (r *Recommendation) standingOf(e Entry) *Standing {
	s := &Standing{Variant: e.Variant, Out: e.Barred, Curve: e.Curve, entry: e}
	if s.Out == "" && e.Best == nil {
		s.Out = e.WhyNoBest()
	}
	if s.Out != "" {
		s.mayBeIn = (e.Barred == "" || e.Unproven) && (len(e.possibleLine().points) > 0 || len(e.counted()) == 0)
		return s
	}
	s.shown = e.shown().scaled(e.worth(r.By))
	s.Value.Value, s.Low, s.High = s.shown.figuresAs(r.By)
	s.Value.Known = true
	return s
}

// beats reports whether what one variant is shown to do is more than the other may do, for the same work.
func (r *Recommendation) beats(a, b *Standing, sameWithin float64) bool {
	possible, isKnown := b.Curve.possible(a.Curve.Best.Load)
	if !isKnown || !a.shown.over(possible.scaled(b.Curve.worth(r.By))).exceeds(risk, sameWithin) {
		return false
	}
	// The line between two points is no load to run at.
	if b.Curve.Best != nil && r.atBest(a.Curve) < (1-alike)*r.atBest(b.Curve) {
		b.Withheld = fmt.Sprintf("it lies above %v, where nothing inside the limits was measured; add loads there", a.Curve.Best.Load)
		return false
	}
	against := a.entry.Evidence.AgainstGain(b.entry.Evidence, r.By)
	if len(against) > 0 {
		b.Withheld = against[0].Text
	}
	return len(against) == 0
}

// atBest is what a curve's best point is worth.
func (r *Recommendation) atBest(c *Curve) float64 { return c.Best.Throughput().Value * c.worth(r.By) }

// Lead is a stretch of speeds in which one variant is shown to beat all others that reached them.
type Lead struct {
	Variant string  `json:"variant"`
	From    float64 `json:"from_tokens_per_s_per_user"`
	To      float64 `json:"to_tokens_per_s_per_user"`
}

// Crossover is a speed at which the lead changes hands. It lies between Low and High, where each lead ends.
type Crossover struct {
	Speed float64 `json:"tokens_per_s_per_user"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	// Below leads at lower speeds, and Above at higher.
	Below string `json:"below"`
	Above string `json:"above"`
}

// findLeads looks along the speeds that the variants reached.
func (r *Recommendation) findLeads(entries []Entry, sameWithin float64) {
	r.Leads, r.Crossovers = []Lead{}, []Crossover{}
	lines := map[string]line{}
	slowest, fastest := math.Inf(1), 0.0
	for _, e := range entries {
		if l := e.wholeLine(); len(l.points) > 0 && l.points[0].hasSpeed {
			lines[e.Variant] = l
			from, to, _ := l.span()
			slowest, fastest = min(slowest, from), max(fastest, to)
		}
	}
	previous := ""
	for _, speed := range speedsBetween(slowest, fastest) {
		leader := r.leaderAt(speed, slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !lines[e.Variant].covers(speed) }), sameWithin)
		switch leader {
		case "":
		case previous:
			r.Leads[len(r.Leads)-1].To = speed
		default:
			r.Leads = append(r.Leads, Lead{leader, speed, speed})
		}
		previous = leader
	}
	for i := 1; i < len(r.Leads); i++ {
		below, above := r.Leads[i-1], r.Leads[i]
		// A variant that was not measured at the lower speed has not lost there.
		if below.Variant != above.Variant && lines[above.Variant].covers(below.To) {
			speed := r.crossing(lines[below.Variant], lines[above.Variant], below.To, above.From)
			r.Crossovers = append(r.Crossovers, Crossover{Speed: speed, Low: below.To, High: above.From, Below: below.Variant, Above: above.Variant})
		}
	}
}

// leaderAt names the one of several that beats the others at a speed, if one does.
func (r *Recommendation) leaderAt(speed float64, entries []Entry, sameWithin float64) string {
	if len(entries) < 2 {
		return ""
	}
	reaches := make([]reach, len(entries))
	best := 0
	for i, e := range entries {
		if reaches[i] = e.wholeLine().reach(speed).scaled(e.worth(r.By)); reaches[i].value > reaches[best].value {
			best = i
		}
	}
	for i, e := range entries {
		if i != best && (!reaches[best].over(reaches[i]).exceeds(riskAtEach, sameWithin) || len(entries[best].Evidence.AgainstGain(e.Evidence, r.By)) > 0) {
			return ""
		}
	}
	return entries[best].Variant
}

// crossing returns the first speed of a range at which one line no longer leads another.
func (r *Recommendation) crossing(leading, other line, from, to float64) float64 {
	for _, speed := range speedsBetween(from, to) {
		worth := func(l line) float64 { return reachOf(l.nodes(), speed) * l.curve.worth(r.By) }
		if !leading.covers(speed) || worth(leading) <= worth(other) {
			return speed
		}
	}
	return to
}
