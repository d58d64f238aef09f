// Package optimum looks for the best setting of a matrix in few trials. It is pure and keeps no state:
// the next setting follows from the trials so far and a seed.
//
// One Gaussian process models the metric, and one more each way of failing. The next setting is the one
// with the most expected improvement, times its chance of being sound.
package optimum

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Axis has a place from 0 to 1 for each of its values, or NaN for one that has no order.
type Axis []float64

// AxisOf orders the values that are numbers, by rank: whoever lists 1, 2, 4, 8 takes those for equal steps.
func AxisOf(values []string) Axis {
	axis := make(Axis, len(values))
	var numbers []float64
	for i, value := range values {
		if axis[i] = NumberIn(value); !math.IsNaN(axis[i]) {
			numbers = append(numbers, axis[i])
		}
	}
	slices.Sort(numbers)
	for i, number := range axis {
		if rank, isNumber := slices.BinarySearch(numbers, number); isNumber {
			axis[i] = float64(rank) / float64(max(len(numbers)-1, 1))
		}
	}
	return axis
}

// NumberIn reads 0.9, 5ms, 80%, 4k and 2GiB. Anything else is NaN.
func NumberIn(text string) float64 {
	digits := strings.TrimRightFunc(text, func(r rune) bool { return unicode.IsLetter(r) || r == '%' })
	number, err := strconv.ParseFloat(digits, 64)
	if duration, notOne := time.ParseDuration(text); notOne == nil && !strings.HasSuffix(text, "m") {
		return duration.Seconds()
	}
	if err != nil {
		return math.NaN()
	}
	if unit := strings.ToLower(text[len(digits):]); unit != "" {
		number *= math.Pow(1024, float64(1+strings.IndexByte("kmgt", unit[0])))
	}
	return number
}

// Point has the index of a value on each axis. With -1 on each, it is a baseline from outside the matrix.
type Point []int

func (p Point) isInside() bool { return !slices.Contains(p, -1) }

// with returns the point moved along one axis.
func (p Point) with(axis, value int) Point {
	moved := slices.Clone(p)
	moved[axis] = value
	return moved
}

// Fate is how a trial ended.
type Fate int

// The ways of failing are in the order in which a setting meets them.
const (
	NoStart Fate = iota
	Died
	// Barred is a setting that ran, and broke a constraint.
	Barred
	Sound
	// Spoiled says nothing of the setting.
	Spoiled
)

// Trial is one start of a setting.
type Trial struct {
	Point Point
	Fate  Fate
	// Value counts if the trial is Measured.
	Value    float64
	Measured bool
}

// Space is a matrix, and what is looked for in it.
type Space struct {
	Axes     []Axis
	Baseline Point
	// Allows excludes combinations.
	Allows   func(Point) bool
	Minimize bool
	// Starts is how many trials the search has in all.
	Starts int
	Seed   uint64
}

// Size is the number of combinations, allowed or not.
func (s *Space) Size() float64 {
	size := 1.0
	for _, axis := range s.Axes {
		size *= float64(len(axis))
	}
	return size
}

// mostListed bounds a walk through the matrix.
const mostListed = 100_000

// Listed yields the combinations in order, the last axis fastest, as far as there is time for.
func (s *Space) Listed(yield func(Point) bool) {
	for n := range int(min(s.Size(), mostListed)) {
		point := make(Point, len(s.Axes))
		for i, axis := range slices.Backward(s.Axes) {
			point[i] = n % len(axis)
			n /= len(axis)
		}
		if !yield(point) {
			return
		}
	}
}

// Drawn yields combinations at random, as many as there is time for.
func (s *Space) Drawn(yield func(Point) bool) {
	random := s.random(0)
	for range int(min(10*s.Size(), mostListed)) {
		if !yield(s.draw(random)) {
			return
		}
	}
}

func (s *Space) random(step int) *rand.Rand { return rand.New(rand.NewPCG(s.Seed, uint64(step))) }

func (s *Space) draw(random *rand.Rand) Point {
	point := make(Point, len(s.Axes))
	for i, axis := range s.Axes {
		point[i] = random.IntN(len(axis))
	}
	return point
}

// gap is how far apart two values of an axis are: from 0 to 1, or infinite if they have no order.
func (a Axis) gap(one, other int) float64 {
	switch {
	case one == other:
		return 0
	case one < 0 || other < 0 || math.IsNaN(a[one]-a[other]):
		return math.Inf(1)
	}
	return math.Abs(a[one] - a[other])
}

// agreement is 1 for two values at the same end of an axis, and -1 for opposite ends. One without order agrees only with itself.
func (a Axis) agreement(one, other int) float64 {
	switch {
	case one < 0 || other < 0:
	case !math.IsNaN(a[one] + a[other]):
		return (2*a[one] - 1) * (2*a[other] - 1)
	case one == other:
		return 1
	}
	return 0
}

// Nearest returns the point that is most like the baseline. Any change of a value without order outweighs all others, as it may change the output.
func (s *Space) Nearest(points []Point) Point {
	distance := func(p Point) (sum float64) {
		for i, axis := range s.Axes {
			sum += min(axis.gap(p[i], s.Baseline[i]), float64(len(s.Axes)))
		}
		return sum
	}
	return slices.MinFunc(points, func(a, b Point) int { return cmp.Compare(distance(a), distance(b)) })
}
