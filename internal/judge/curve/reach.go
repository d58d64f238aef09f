package curve

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"loadcell/internal/judge/metric"
	"loadcell/internal/kit/lists"
)

// A curve's reach at a speed is the most throughput that it gives while each user has at least that
// speed. Between points it is read from a straight line, which is exact where a step's time grows
// evenly with the batch. Two things make it unsure: the points' noise, and the line's error.

// drawsN is how many curves are drawn from the noise of each.
const drawsN = 2000

// node is a point's place in the chart. Without a speed it has that of 1.
type node struct{ speed, throughput float64 }

// line is some of a curve's sound points, in order of load.
type line struct {
	curve  *Curve
	points []*Point
}

// line keeps, of the sound points that pass a test, those with a speed if any has one.
func (c *Curve) line(test func(*Point) bool) line {
	hasSpeeds := slices.ContainsFunc(c.Points, func(p *Point) bool { return p.IsSound() && p.hasSpeed })
	return line{c, c.where(func(p *Point) bool { return p.IsSound() && p.hasSpeed == hasSpeeds && test(p) })}
}

func (c *Curve) wholeLine() line { return c.line(func(*Point) bool { return true }) }

// logged returns the logarithms of its trials' speeds and throughputs.
func (p *Point) logged() (speeds, throughputs []float64) {
	speeds = make([]float64, len(p.voters))
	if p.hasSpeed {
		speeds = lists.Mapped(p.values(metric.UserSpeed), math.Log)
	}
	return speeds, lists.Mapped(p.values(p.work()), math.Log)
}

func (l line) nodes() (nodes []node) {
	for _, p := range l.points {
		speeds, throughputs := p.logged()
		nodes = append(nodes, node{math.Exp(stat.Mean(speeds, nil)), math.Exp(stat.Mean(throughputs, nil))})
	}
	return nodes
}

// span returns the speeds that were measured. Where load leaves speed alone, that is a band around the one speed.
func (l line) span() (slowest, fastest float64, isUpright bool) {
	slowest = math.Inf(1)
	for _, n := range l.nodes() {
		slowest, fastest = min(slowest, n.speed), max(fastest, n.speed)
	}
	if len(l.points) > 1 && fastest <= (1+alike)*slowest {
		return fastest / (1 + alike), slowest * (1 + alike), true
	}
	return slowest, fastest, false
}

func (l line) covers(speed float64) bool {
	slowest, fastest, _ := l.span()
	return slowest <= speed && speed <= fastest
}

func through(a, b node, speed float64) float64 {
	return a.throughput + (b.throughput-a.throughput)*(speed-a.speed)/(b.speed-a.speed)
}

// reachOf reads nodes at a speed. Past the fastest, where only noise can put it, it follows the first two.
func reachOf(nodes []node, speed float64) (most float64) {
	for i, n := range nodes {
		if n.speed >= speed {
			most = max(most, n.throughput)
		}
		if i > 0 && (n.speed >= speed) != (nodes[i-1].speed >= speed) {
			most = max(most, through(nodes[i-1], n, speed))
		}
	}
	switch first := nodes[0]; {
	case most > 0:
		return most
	case len(nodes) > 1 && nodes[1].speed < first.speed:
		return min(max(through(first, nodes[1], speed), first.throughput/2), first.throughput)
	default:
		return first.throughput
	}
}

// bend returns the least and the most that the reach may be for want of a point at that speed. A curve that
// bends one way lies between its chord and the lines that go on from the neighbouring chords.
func bend(nodes []node, speed float64) (least, most float64) {
	chord := reachOf(nodes, speed)
	i := 1
	for i < len(nodes) && (nodes[i-1].speed <= speed || nodes[i].speed >= speed) {
		i++
	}
	if i == len(nodes) {
		return chord, chord
	}
	fast, slow := nodes[i-1], nodes[i]
	floor, ceiling := min(fast.throughput, chord), max(slow.throughput, chord)
	var offsets []float64
	if i > 1 && nodes[i-2].speed > fast.speed {
		offsets = append(offsets, through(nodes[i-2], fast, speed)-chord)
	}
	if i+1 < len(nodes) && nodes[i+1].speed < slow.speed {
		offsets = append(offsets, through(slow, nodes[i+1], speed)-chord)
		// A curve that falls next may have had its peak here, and as high as that fall leads back to.
		if next := nodes[i+1]; next.throughput < slow.throughput {
			return max(chord+min(floats.Min(offsets), 0), floor), max(through(slow, next, fast.speed), chord)
		}
	}
	if len(offsets) == 0 {
		return floor, ceiling
	}
	down, up := floats.Min(offsets), floats.Max(offsets)
	switch {
	case down > 0:
		down, up = 0, down
	case up < 0:
		down, up = up, 0
	}
	return max(chord+down, floor), min(chord+up, ceiling)
}

// reach is an estimate with draws of it, which are nil where some point has one trial. All are logarithms.
type reach struct {
	value float64
	draws []float64
	// down and up are how far the truth may lie from any draw.
	down, up float64
}

func (l line) reach(speed float64) reach {
	if _, _, isUpright := l.span(); isUpright {
		speed = 0
	}
	nodes := l.nodes()
	least, most := bend(nodes, speed)
	r := reach{value: math.Log(reachOf(nodes, speed))}
	r.down, r.up = r.value-math.Log(least), math.Log(most)-r.value
	if slices.ContainsFunc(l.points, func(p *Point) bool { return p.TrialsN < 2 }) {
		return r
	}
	var drawn [][]node
	for _, p := range l.points {
		drawn = append(drawn, l.curve.draws()[p])
	}
	r.draws = make([]float64, drawsN)
	for k := range r.draws {
		for i := range nodes {
			nodes[i] = drawn[i][k]
		}
		r.draws[k] = math.Log(reachOf(nodes, speed))
	}
	return r
}

// draws returns places where each point may truly be. A draw weighs each round's residuals by one normal
// number and scales them as Student's t does, so what moved together in a round, as after a restart, does so here.
func (c *Curve) draws() map[*Point][]node {
	if c.drawn != nil {
		return c.drawn
	}
	c.drawn = map[*Point][]node{}
	seed := fnv.New64a()
	seed.Write([]byte(c.Variant))
	random := rand.New(rand.NewPCG(seed.Sum64(), 0))
	ranks := random.Perm(drawsN)
	var weights [][]float64
	for _, p := range c.where(func(p *Point) bool { return p.IsSound() && p.TrialsN > 1 }) {
		speeds, throughputs := p.logged()
		speed, throughput := stat.Mean(speeds, nil), stat.Mean(throughputs, nil)
		nodes := make([]node, drawsN)
		for i, round := 0, -1; i < p.TrialsN; i++ {
			round = max(p.voters[i].Round, round+1)
			for len(weights) <= round {
				weights = append(weights, normals(random))
			}
			for k, weight := range weights[round] {
				nodes[k].speed += weight * (speeds[i] - speed)
				nodes[k].throughput += weight * (throughputs[i] - throughput)
			}
		}
		scales := studentScales(p.TrialsN)
		const farthest = 20 // with two trials, a draw could overflow
		for k, n := range nodes {
			moved := func(by float64) float64 { return min(max(by*scales[ranks[k]], -farthest), farthest) }
			nodes[k] = node{math.Exp(speed + moved(n.speed)), math.Exp(throughput + moved(n.throughput))}
		}
		c.drawn[p] = nodes
	}
	return c.drawn
}

func normals(random *rand.Rand) []float64 {
	all := make([]float64, drawsN)
	for i := range all {
		all[i] = random.NormFloat64()
	}
	return all
}

// knownScales has the []float64 for each number of trials, since they are slow to find.
var knownScales sync.Map

// studentScales turn a weighted sum of n residuals into the error of their mean, at evenly spread quantiles.
func studentScales(n int) []float64 {
	if scales, known := knownScales.Load(n); known {
		return scales.([]float64)
	}
	scales := make([]float64, drawsN)
	for k := range scales {
		scales[k] = 1 / math.Sqrt(float64(n)*distuv.ChiSquared{K: float64(n - 1)}.Quantile((float64(k)+0.5)/drawsN))
	}
	knownScales.Store(n, scales)
	return scales
}

// scaled multiplies a reach by a factor.
func (r reach) scaled(factor float64) reach {
	r.value += math.Log(factor)
	r.draws = slices.Clone(r.draws)
	floats.AddConst(math.Log(factor), r.draws)
	return r
}

// over returns the ratio of two reaches.
func (r reach) over(other reach) reach {
	ratio := reach{value: r.value - other.value, down: r.down + other.up, up: r.up + other.down}
	if r.draws != nil && other.draws != nil {
		ratio.draws = floats.SubTo(make([]float64, drawsN), r.draws, other.draws)
	}
	return ratio
}

// bounds returns the ends of an interval that fails with that chance; they are infinite without draws.
func (r reach) bounds(chance float64) (low, high float64) {
	if r.draws == nil {
		return 0, math.Inf(1)
	}
	sorted := slices.Sorted(slices.Values(r.draws))
	outside := int(chance / 2 * drawsN)
	return math.Exp(min(sorted[outside], r.value) - r.down), math.Exp(max(sorted[drawsN-1-outside], r.value) + r.up)
}

// exceeds reports whether a ratio is above 1 beyond doubt, and by enough to matter.
func (r reach) exceeds(chance, sameWithin float64) bool {
	if r.value <= 0 {
		return false
	}
	low, high := r.bounds(chance)
	return low > 1 && high > 1+sameWithin
}
