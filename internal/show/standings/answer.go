package standings

import (
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/ranking"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/summary"
	"loadcell/internal/judge/verdict/tradeoff"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/sheet"
)

// Answer says who is first, what speaks against it, and what could not be ranked. The function words a loss.
func Answer(s *summary.Summary, describeChange func(tradeoff.Change) string) string {
	text, leaders := describeLeaders(s.Rankings)
	if len(s.Rankings) == 1 {
		text = describeFirsts(s.Rankings[0])
	} else if len(leaders) == 1 {
		text += describeCosts(s.Rankings, leaders[0])
	}
	return sheet.JoinKnown("; ", sheet.JoinKnown(", but ", text, describeCatch(s, leaders, describeChange)), describeUnranked(s))
}

// describeCosts gives the range of a variant's costs where it is first, if it has a price.
func describeCosts(rankings []*ranking.Ranking, variant string) string {
	var costs []float64
	for _, r := range rankings {
		if p := r.Place(variant); p != nil && p.Rank.Value == 1 {
			costs = record.AppendKnown(costs, p.Cell.Metric(metric.CostOfMillion))
		}
	}
	if len(costs) < 2 {
		return sheet.AtCost(stats.Median(costs))
	}
	return ", at a cost of " + sheet.Figure(slices.Min(costs)) + " to " + sheet.Cost(record.Some(slices.Max(costs)))
}

func namesOf(places []*ranking.Place) (names []string) {
	for _, p := range places {
		names = append(names, p.Variant)
	}
	return names
}

// describeFirsts gives one workload's answer.
func describeFirsts(r *ranking.Ranking) string {
	ranked, firsts := r.Ranked(), r.Firsts()
	if len(ranked) == 0 {
		return "No variant can be ranked"
	}
	noun := metric.Of(r.Metric).Noun()
	first := ranked[0]
	at := withUnit(r.Metric, first.Value)
	if cost := first.Cell.Metric(metric.CostOfMillion); cost.Known {
		at += " and a cost of " + sheet.Cost(cost)
	}
	switch {
	case len(ranked) == 1:
		return fmt.Sprintf("Only %s can be ranked by %s, at %s", first.Variant, noun, at)
	case len(firsts) == 1:
		next := sheet.Phrases{withUnit(r.Metric, ranked[1].Value)}
		if first.Cell.Metric(metric.CostOfMillion).Known {
			next.Add("", ranked[1].Cell.Metric(metric.CostOfMillion), "")
		}
		return fmt.Sprintf("%s is first by %s, at %s, against %s for %s", first.Variant, noun, at, sheet.List(next), ranked[1].Variant)
	}
	return fmt.Sprintf("%s tie for first by %s%s", sheet.List(namesOf(firsts)), noun, describeRoundsToPart(firsts))
}

// describeRoundsToPart is "" where the ties are close, so that more rounds would be wasted.
func describeRoundsToPart(firsts []*ranking.Place) string {
	const worthRunning = 20
	fewest := worthRunning + 1
	for _, p := range firsts[1:] {
		if r := p.ToFirst; r.Low.Value > 1 || r.High.Or(1) < 1 {
			fewest = min(fewest, r.RoundsNeeded.Or(fewest))
		}
	}
	if fewest > worthRunning {
		return ""
	}
	return fmt.Sprintf(" (about %d rounds may part them)", fewest)
}

// describeLeaders gives the answer over several workloads, and returns the variants that it names.
func describeLeaders(rankings []*ranking.Ranking) (text string, leaders []string) {
	under := map[string][]string{}
	var all []string
	most, ties := 0, 0
	for _, r := range rankings {
		for _, p := range r.Firsts() {
			all = lists.Union(all, p.Variant)
			under[p.Variant] = append(under[p.Variant], r.Workload)
			most = max(most, len(under[p.Variant]))
		}
	}
	leaders = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return len(under[name]) < most })
	for _, r := range rankings {
		if len(leaders) == 1 && slices.ContainsFunc(r.Firsts(), func(p *ranking.Place) bool { return p.Tied && p.Variant == leaders[0] }) {
			ties++
		}
	}
	everywhere := "under every workload"
	if !slices.ContainsFunc(rankings, func(r *ranking.Ranking) bool { return r.Metric != rankings[0].Metric }) {
		everywhere = "by " + metric.Of(rankings[0].Metric).Noun() + " " + everywhere
	}
	switch {
	case most == 0:
		return "No variant can be ranked", nil
	case most == len(rankings) && len(leaders) > 1:
		return sheet.List(leaders) + " tie for first " + everywhere, leaders
	case most == len(rankings) && ties > 0:
		return fmt.Sprintf("%s is first %s, in a tie under %d of the %d", leaders[0], everywhere, ties, most), leaders
	case most == len(rankings):
		return leaders[0] + " is first " + everywhere, leaders
	case len(rankings) > 3:
		return fmt.Sprintf("No variant is first %s: under %d of the %d, alone or tied, it is %s", everywhere, most, len(rankings), sheet.List(leaders)), leaders
	}
	var parts []string
	for _, r := range rankings {
		switch names := namesOf(r.Firsts()); len(names) {
		case 0:
		case 1:
			parts = append(parts, names[0]+" leads under "+r.Workload)
		default:
			parts = append(parts, sheet.List(names)+" tie under "+r.Workload)
		}
	}
	return "No variant is first " + everywhere + ": " + strings.Join(parts, ", "), all
}

// describeCatch gives the first reservation about any of the leaders, and the first trade.
func describeCatch(s *summary.Summary, leaders []string, describeChange func(tradeoff.Change) string) string {
	var reservation, trade string
	for _, r := range slices.Backward(s.Rankings) {
		for _, p := range slices.Backward(r.Firsts()) {
			if !slices.Contains(leaders, p.Variant) {
				continue
			}
			subject, under := p.Variant, ""
			if len(leaders) == 1 {
				subject = "it"
			}
			if len(s.Rankings) > 1 {
				under = " under " + r.Workload
			}
			if len(p.Reservations) > 0 {
				reservation = subject + " " + sheet.List(p.Reservations) + under
			}
			if t := r.Trade; t.Against != "" {
				has := " has "
				if t.LossIsProbable {
					has = " probably has "
				}
				trade = "against " + t.Against + under + " " + subject + has + describeChange(t.Loss)
			}
		}
	}
	return sheet.JoinKnown(", and ", reservation, trade)
}

func describeUnranked(s *summary.Summary) string {
	var names, reasons []string
	cells := 0
	for _, r := range s.Rankings {
		cells += len(r.Places)
		for _, p := range r.Places[len(r.Ranked()):] {
			names = append(names, compare.CellLabel(s.Plan(), p.Cell.Evidence.Name))
			reasons = lists.Union(reasons, p.Faults[0])
		}
	}
	switch {
	case len(names) == 0:
		return ""
	case len(names) == 1:
		return names[0] + " " + reasons[0]
	case len(reasons) == 1 && !strings.HasPrefix(reasons[0], "has ") && !strings.HasPrefix(reasons[0], "was "):
		return fmt.Sprintf("%d of %s %s", len(names), sheet.Plural(cells, "cell"), reasons[0])
	}
	return fmt.Sprintf("%d of %s are not ranked", len(names), sheet.Plural(cells, "cell"))
}
