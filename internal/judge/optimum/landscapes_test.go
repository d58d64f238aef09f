package optimum

import (
	"compress/gzip"
	"encoding/csv"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/stat"
)

var (
	seeds     = flag.Int("seeds", 2, "how many searches to run on each landscape")
	firstSeed = flag.Int("first-seed", 1000, "the seed of the first")
)

// landscape is a matrix whose true values are known.
type landscape struct {
	Space
	truth func(Point) Trial
}

func spaceOf(axes ...[]string) Space {
	s := Space{Baseline: make(Point, len(axes)), Allows: func(Point) bool { return true }, Starts: 30}
	for _, values := range axes {
		s.Axes = append(s.Axes, AxisOf(values))
	}
	return s
}

func numbers(n int) (values []string) {
	for i := range n {
		values = append(values, strconv.Itoa(i))
	}
	return values
}

func sound(p Point, value float64) Trial {
	return Trial{Point: p, Fate: Sound, Value: value, Measured: true}
}

// modelledEngine reads a table of every setting of a modelled engine.
func modelledEngine(t *testing.T, name string) landscape {
	t.Helper()
	file, err := os.Open("testdata/" + name + ".csv.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(text).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	axes := make([][]string, len(rows[0])-1)
	table := map[string]Trial{}
	for _, row := range rows[1:] {
		var p Point
		for i := range axes {
			if !slices.Contains(axes[i], row[i]) {
				axes[i] = append(axes[i], row[i])
			}
			p = append(p, slices.Index(axes[i], row[i]))
		}
		trial := Trial{Point: p, Fate: map[string]Fate{"fails_to_start": NoStart, "dies_under_load": Died}[row[len(axes)]]}
		if value, err := strconv.ParseFloat(row[len(axes)], 64); err == nil {
			trial = sound(p, value)
		}
		table[fmt.Sprint(p)] = trial
	}
	return landscape{spaceOf(axes...), func(p Point) Trial { return table[fmt.Sprint(p)] }}
}

// hills has a peak somewhere on each of five axes, a ridge between two, an axis without order, an idle one, and a corner that dies.
func hills(seed int) landscape {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	s := spaceOf(numbers(6), numbers(6), numbers(5), numbers(4), numbers(3), []string{"a", "b", "c"}, []string{"on", "off"})
	var peaks, widths []float64
	for range 5 {
		peaks, widths = append(peaks, random.Float64()), append(widths, 0.1+1.2*random.Float64()*random.Float64())
	}
	kinds := []float64{0.8 + 0.2*random.Float64(), 0.8 + 0.2*random.Float64(), 0.8 + 0.2*random.Float64()}
	return landscape{s, func(p Point) Trial {
		x := func(i int) float64 { return s.Axes[i][p[i]] }
		if x(0)+x(2) > 1.5 {
			return Trial{Point: p, Fate: Died}
		}
		loss := 0.6 * math.Pow(x(0)-peaks[0]-x(1)+peaks[1], 2)
		for i, peak := range peaks {
			loss += widths[i] * math.Pow(x(i)-peak, 2)
		}
		return sound(p, kinds[p[5]]*math.Exp(-loss))
	}}
}

// bottleneck is a latency that the slowest of three stages sets, whose best lies at the edge of a constraint.
func bottleneck(seed int) landscape {
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	s := spaceOf(numbers(8), numbers(6), numbers(5), numbers(4), []string{"a", "b"}, []string{"a", "b", "c"})
	s.Minimize = true
	limit, second, third := 7+random.IntN(4), 1+2*random.Float64(), 3+4*random.Float64()
	return landscape{s, func(p Point) Trial {
		speed := min(math.Pow(1.4, float64(p[0])), second*math.Pow(1.5, float64(p[1])), third*math.Pow(1.3, float64(p[2])))
		trial := sound(p, 100/speed*(1+0.04*math.Abs(float64(p[3]-seed%4)))*(1+0.1*float64(p[4]^seed%2)))
		if p[0]+p[1] > limit {
			trial.Fate = Barred
		}
		return trial
	}}
}

// ridge is good only where two axes keep in step, and rises slowly along that line.
func ridge(seed int) landscape {
	random := rand.New(rand.NewPCG(uint64(seed), 4))
	s := spaceOf(numbers(8), numbers(8), numbers(5), numbers(4), []string{"a", "b"})
	offset, steepness, top, peak := 0.4*random.Float64()-0.2, 2+3*random.Float64(), random.Float64(), random.Float64()
	return landscape{s, func(p Point) Trial {
		x := func(i int) float64 { return s.Axes[i][p[i]] }
		return sound(p, math.Exp(-0.5*math.Pow((x(0)+x(1))/2-top, 2)-0.3*math.Pow(x(2)-peak, 2))/(1+steepness*math.Pow(x(0)-x(1)-offset, 2)))
	}}
}

// memoryEdge gains from each of three axes, which together use up the memory. A smaller cache makes room, at a cost.
func memoryEdge(seed int) landscape {
	random := rand.New(rand.NewPCG(uint64(seed), 5))
	s := spaceOf(numbers(8), numbers(6), numbers(4), []string{"f16", "q8", "q4"}, numbers(3))
	memory, gains := 20+60*random.Float64(), []float64{0.1 + 0.2*random.Float64(), 0.03 + 0.1*random.Float64(), 0.06 * random.Float64()}
	return landscape{s, func(p Point) Trial {
		if math.Exp2(float64(p[0]-p[3]))+math.Exp2(float64(p[1]))+4*float64(p[2]) > memory {
			return Trial{Point: p, Fate: NoStart}
		}
		return sound(p, (1+gains[0]*float64(p[0]))*(1+gains[1]*float64(p[1]))*(1+gains[2]*float64(p[2]))*(1-0.09*float64(p[3])))
	}}
}

// mostlyIdle has ten axes, of which three do anything.
func mostlyIdle(seed int) landscape {
	random := rand.New(rand.NewPCG(uint64(seed), 6))
	s := spaceOf(slices.Concat(slices.Repeat([][]string{numbers(4)}, 6), slices.Repeat([][]string{{"on", "off"}}, 4))...)
	axes, peaks := random.Perm(6)[:3], []int{random.IntN(4), random.IntN(4), random.IntN(4)}
	return landscape{s, func(p Point) Trial {
		loss := 0.0
		for i, axis := range axes {
			loss += math.Pow(math.Abs(float64(p[axis]-peaks[i]))/3, 1.5) / float64(1+i)
		}
		return sound(p, math.Exp(-loss))
	}}
}

// choices has only axes without order, of which the first two interact. One pair does not start.
func choices(seed int) landscape {
	random := rand.New(rand.NewPCG(uint64(seed), 7))
	names := []string{"a", "b", "c", "d", "e"}
	s := spaceOf(names, names[:4], names[:3], names[:3], names[:2], names[:2])
	var own, pairs [6][5]float64
	for i := range own {
		for j := range own[i] {
			own[i][j], pairs[i][j] = 0.2/float64(1+i)*random.NormFloat64(), 0.04*random.NormFloat64()
		}
	}
	return landscape{s, func(p Point) Trial {
		if p[0] == 1+seed%4 && p[2] == seed%3 {
			return Trial{Point: p, Fate: NoStart}
		}
		gain := pairs[p[0]][p[1]]
		for i, value := range p {
			gain += own[i][value]
		}
		return sound(p, math.Exp(gain))
	}}
}

// search runs all of a landscape's starts, each with the factor that disturb gives.
func (l *landscape) search(disturb func(start int) float64) (trials []Trial) {
	for p, more := l.Next(nil); more; p, more = l.Next(trials) {
		trial := l.truth(p)
		trial.Value *= disturb(len(trials))
		trials = append(trials, trial)
	}
	return trials
}

func noiseOf(seed int) func(int) float64 {
	random := rand.New(rand.NewPCG(uint64(seed), 3))
	return func(int) float64 { return 1 + 0.03*random.NormFloat64() }
}

// shares returns what gives a setting's share of the best there is.
func (l *landscape) shares() func(Point) float64 {
	merit := func(p Point) float64 {
		switch t := l.truth(p); {
		case t.Fate != Sound:
			return 0
		case l.Minimize:
			return 1 / t.Value
		default:
			return t.Value
		}
	}
	best := 0.0
	for p := range l.Listed {
		best = max(best, merit(p))
	}
	return func(p Point) float64 { return merit(p) / best }
}

// The figures of docs/tune.md are those of -seeds 50.
func TestThirtyStartsComeCloseToTheBest(t *testing.T) {
	landscapes := map[string]func(int) landscape{"hills": hills, "bottleneck": bottleneck, "ridge": ridge, "memory-edge": memoryEdge, "mostly-idle": mostlyIdle, "choices": choices}
	names := []string{"small-chat", "small-long", "medium-rag", "large-reasoning"}
	for _, name := range names {
		l := modelledEngine(t, name)
		landscapes[name] = func(int) landscape { return l }
	}
	var all []float64
	for _, name := range append(names, "hills", "bottleneck", "ridge", "memory-edge", "mostly-idle", "choices") {
		var firsts, chosen []float64
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			l, noise := landscapes[name](seed), noiseOf(seed)
			l.Seed = uint64(seed)
			leaders := l.Fit(l.search(noise)).Leaders()
			// The heats: three rounds of the three leaders.
			winner, most, shareOf := 0.0, 0.0, l.shares()
			for i, p := range leaders[:min(len(leaders), 3)] {
				share := shareOf(p)
				if seen := share * (noise(0) + noise(0) + noise(0)); seen > most {
					winner, most = share, seen
				}
				if i == 0 {
					firsts = append(firsts, share)
				}
			}
			chosen = append(chosen, winner)
		}
		t.Logf("%-16s %.3f of the best, at worst %.3f; %.3f without the heats", name, stat.Mean(chosen, nil), slices.Min(chosen), stat.Mean(firsts, nil))
		all = append(all, chosen...)
	}
	t.Logf("the modelled engine: %.4f; all: %.4f", stat.Mean(all[:len(names)**seeds], nil), stat.Mean(all, nil))
	if mean := stat.Mean(all, nil); mean < 0.96 {
		t.Errorf("the chosen settings average %.3f of the best", mean)
	}
}
