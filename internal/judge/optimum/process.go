package optimum

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// observation is a figure at a point. Noise and drift move it in proportion to its level.
type observation struct {
	point              Point
	value, level, time float64
}

// belief is a normal prior on a parameter's logarithm.
type belief struct{ typical, spread float64 }

// beliefs are what is expected of a process before any trial.
type beliefs struct {
	// amplitude is how far values vary, misfit what no smooth shape explains, and noise and drift are shares of the level.
	amplitude, misfit, noise, drift belief
	// weight is the odds that changing an axis changes the value, and reach how far along it values stay alike.
	weight, reach belief
	// slope is how far values go on rising or falling along the axes, beyond what has been seen.
	slope belief
}

// The parameters of a process, which a weight and a reach for each axis follow.
const (
	amplitude = iota
	misfit
	noise
	drift
	slope
	perAxis
)

// process is a Gaussian process with one choice of its parameters, given its observations.
type process struct {
	axes       []Axis
	seen       []observation
	parameters []float64
	// ties has, by axis and value, that value's to the observations, once they have been needed.
	ties []map[int][]tie
	// factor is the Cholesky factor of the observations' covariances, and weights are their values over it.
	factor  blas64.Triangular
	weights []float64
	// likelihood is the logarithm of that of the observations.
	likelihood float64
}

// tie is what two values of one axis give to a covariance: a factor, and a term of the slope.
type tie struct{ likeness, trend float64 }

// tie keeps a share of the likeness however far an axis is moved.
// That makes the product over the axes a sum of each one's own effect and of ever weaker interactions.
func (p *process) tie(axis, one, other int) tie {
	odds, t := p.parameters[perAxis+2*axis], tie{likeness: 1}
	if steps := p.axes[axis].gap(one, other) / p.parameters[perAxis+2*axis+1]; steps > 0 {
		t.likeness = (1 + odds*math.Exp(-steps*steps)) / (1 + odds)
	}
	t.trend = odds / (1 + odds) * p.axes[axis].agreement(one, other)
	return t
}

func (p *process) square(parameter int) float64 {
	return p.parameters[parameter] * p.parameters[parameter]
}

// commonOffset is the share of the variance that moves all values alike.
const commonOffset = 0.2

func (p *process) covariance(a, b Point) float64 {
	likeness, trend := 1.0, 0.0
	for axis := range p.axes {
		t := p.tie(axis, a[axis], b[axis])
		likeness, trend = likeness*t.likeness, trend+t.trend
	}
	return p.square(amplitude)*(likeness+commonOffset) + p.square(slope)*trend
}

// covariancesWith is covariance with each observation, where a search spends most of its time.
func (p *process) covariancesWith(at Point) []float64 {
	all := slices.Repeat([]tie{{likeness: 1}}, len(p.seen))
	for axis, value := range at {
		ties := p.ties[axis][value]
		if ties == nil {
			ties = make([]tie, len(p.seen))
			for i, o := range p.seen {
				ties[i] = p.tie(axis, value, o.point[axis])
			}
			p.ties[axis][value] = ties
		}
		for i, t := range ties {
			all[i] = tie{all[i].likeness * t.likeness, all[i].trend + t.trend}
		}
	}
	covariances, ofLikeness, ofTrend := make([]float64, len(all)), p.square(amplitude), p.square(slope)
	for i, t := range all {
		covariances[i] = ofLikeness*(t.likeness+commonOffset) + ofTrend*t.trend
	}
	return covariances
}

// with returns the process with one parameter changed.
func (p *process) with(parameter int, value float64) *process {
	next := &process{axes: p.axes, seen: p.seen, parameters: slices.Clone(p.parameters), ties: slices.Clone(p.ties)}
	if next.parameters[parameter] = value; parameter >= perAxis {
		next.ties[(parameter-perAxis)/2] = map[int][]tie{}
	}
	return next.learn()
}

// learn takes the observations in.
func (p *process) learn() *process {
	n := len(p.seen)
	covariances := make([]float64, 0, n*n)
	for i, a := range p.seen {
		row := p.covariancesWith(a.point)
		for j, b := range p.seen[:i+1] { // drift is a random walk
			row[j] += p.square(drift) * a.level * b.level * min(a.time, b.time)
		}
		row[i] += p.square(misfit) + p.square(noise)*a.level*a.level
		covariances, p.weights = append(covariances, row...), append(p.weights, a.value)
	}
	var ok bool
	if p.factor, ok = lapack64.Potrf(blas64.Symmetric{Uplo: blas.Lower, N: n, Stride: n, Data: covariances}); !ok {
		p.likelihood = math.Inf(-1)
		return p
	}
	p.divide(p.weights)
	p.likelihood = -floats.Dot(p.weights, p.weights) / 2
	for i := range n {
		p.likelihood -= math.Log(p.factor.Data[i*n+i])
	}
	return p
}

// divide divides figures of the observations by the factor, in place.
func (p *process) divide(figures []float64) {
	blas64.Trsv(blas.NoTrans, p.factor, blas64.Vector{N: len(figures), Data: figures, Inc: 1})
}

// predict returns the mean and the standard deviation at a point, without noise or drift.
func (p *process) predict(at Point) (mean, deviation float64) {
	return p.explain(p.covariancesWith(at), p.covariance(at, at))
}

// over returns what predicts how far a point is above that one.
func (p *process) over(base Point) func(Point) (mean, deviation float64) {
	withBase, ofBase := p.covariancesWith(base), p.covariance(base, base)
	return func(at Point) (mean, deviation float64) {
		covariances := p.covariancesWith(at)
		floats.Sub(covariances, withBase)
		return p.explain(covariances, p.covariance(at, at)+ofBase-2*p.covariance(at, base))
	}
}

// explain gives what the observations tell of a figure with that variance and those covariances, which it uses up.
func (p *process) explain(covariances []float64, variance float64) (mean, deviation float64) {
	p.divide(covariances)
	return floats.Dot(covariances, p.weights), math.Sqrt(max(variance-floats.Dot(covariances, covariances), 1e-12))
}

// ensemble has processes whose parameters are drawn from their posterior. So few trials would fit any one choice too well.
type ensemble []*process

// fit draws them by Metropolis steps, a parameter at a time.
func fit(axes []Axis, seen []observation, b beliefs, members int, random *rand.Rand) (all ensemble) {
	priors := []belief{b.amplitude, b.misfit, b.noise, b.drift, b.slope}
	current := &process{axes: axes, seen: seen}
	for range axes {
		priors, current.ties = append(priors, b.weight, b.reach), append(current.ties, map[int][]tie{})
	}
	for _, prior := range priors {
		current.parameters = append(current.parameters, prior.typical)
	}
	current.learn()
	const settling = 4
	for sweep := range settling + members {
		for i, prior := range priors {
			if prior.spread == 0 {
				continue
			}
			// A step of this form keeps to the prior, so that only the likelihood decides on it.
			const kept = 0.6
			proposed := prior.typical * math.Exp(kept*math.Log(current.parameters[i]/prior.typical)+math.Sqrt(1-kept*kept)*prior.spread*random.NormFloat64())
			if next := current.with(i, proposed); math.Log(random.Float64()) < next.likelihood-current.likelihood {
				current = next
			}
		}
		if sweep >= settling {
			all = append(all, current)
		}
	}
	return all
}

// average is that of a function of each member's prediction at a point.
func (e ensemble) average(at Point, of func(mean, deviation float64) float64) (sum float64) {
	for _, p := range e {
		sum += of(p.predict(at)) / float64(len(e))
	}
	return sum
}

func (e ensemble) mean(at Point) float64 {
	return e.average(at, func(mean, _ float64) float64 { return mean })
}
