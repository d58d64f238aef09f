package workload

import (
	"flag"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

const nonceBytes = nonceWords * len(" word")

// TestMain seeds the property tests; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func openLoop(requests int) record.Workload {
	return record.Workload{
		Name: "w", Rate: 100, Arrival: quantity.Poisson, Requests: requests, Seed: 1,
		Shape: record.Shape{InputTokens: quantity.Length{Low: 20, High: 30}, OutputTokens: quantity.Length{Low: 1, High: 99}},
	}
}

func all(w record.Workload, key Key) (items []Item) {
	g := New(w, key, record.Calibration{})
	for item, more := g.Next(); more; item, more = g.Next() {
		item.Conversation = nil // it points to its generator, and only the request is compared
		items = append(items, item)
	}
	return items
}

func TestSeedAndNonceEachFixTheirOwnPart(t *testing.T) {
	w := openLoop(50)
	base, otherNonce := all(w, Key{Nonce: "a"}), all(w, Key{Nonce: "b"})
	if !reflect.DeepEqual(base, all(w, Key{Nonce: "a"})) {
		t.Fatal("the same key gave other requests")
	}
	w.Seed++
	otherSeed := all(w, Key{Nonce: "a"})
	for i, item := range base {
		nonce, rest := item.Prompt[:nonceBytes], item.Prompt[nonceBytes:]
		if s := otherSeed[i]; !strings.HasPrefix(s.Prompt, nonce) || strings.HasSuffix(s.Prompt, rest) || (i > 0 && s.At == item.At) {
			t.Errorf("another seed turned %+v into %+v", item, s)
		}
		n := otherNonce[i]
		changed := !strings.HasPrefix(n.Prompt, nonce)
		if n.Prompt = nonce + n.Prompt[nonceBytes:]; !changed || !reflect.DeepEqual(n, item) {
			t.Errorf("another nonce turned %+v into %+v", item, otherNonce[i])
		}
	}
}

func TestNoNonceOrIDComesTwice(t *testing.T) {
	seen := map[string]bool{}
	note := func(text string) {
		if seen[text] {
			t.Fatalf("%q came twice", text)
		}
		seen[text] = true
	}
	for _, name := range []string{"a", "b"} {
		for _, key := range []Key{{}, {Nonce: "n"}, {Round: 1}, {Step: 1}, {Attempt: 1}} {
			w := openLoop(2000)
			w.Name = name
			for _, item := range all(w, key) {
				note(item.Prompt[:nonceBytes])
			}
			note(New(w, key, record.Calibration{}).ID("a"))
			note(New(w, key, record.Calibration{}).ID("b"))
		}
	}
	for number := range 100 {
		note(ProbePrompt(20, "n", number)[:nonceBytes])
	}
	for _, item := range all(openLoop(vocabularySize*vocabularySize), Key{}) {
		note(item.Prompt[:len(" word word")])
	}
}

func TestScheduleHasExactCountsInsideEachPart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := openLoop(rapid.SampledFrom([]int{0, 0, 1, 37}).Draw(t, "requests"))
		w.Seed, w.Rate = rapid.Uint64().Draw(t, "seed"), float64(rapid.IntRange(1, 2000).Draw(t, "rate"))/10
		w.Arrival.Shape = rapid.SampledFrom([]float64{0, 0.01, 0.5, 1, 1e6, math.Inf(1)}).Draw(t, "shape")
		warmup := time.Duration(rapid.IntRange(0, 2000).Draw(t, "warm-up")) * time.Millisecond
		window := time.Duration(rapid.IntRange(1, 5000).Draw(t, "window")) * time.Millisecond
		w.Warmup, w.Duration = quantity.Duration(warmup), quantity.Duration(window)
		want := max(1, int(math.Round(w.Rate*window.Seconds())))
		if w.Requests > 0 {
			want, window = w.Requests, seconds(float64(w.Requests)/w.Rate)
		}
		var last time.Duration
		var warming, measured int
		for i, item := range all(w, Key{}) {
			if item.Index != i || item.At < last || item.At >= warmup+window {
				t.Fatalf("request %d is %+v, after one at %v", i, item, last)
			}
			if gap := (item.At - last).Seconds(); w.Arrival == quantity.Constant && i > 0 && math.Abs(gap-1/w.Rate) > 3e-6 {
				t.Fatalf("gap %d is %v s", i, gap)
			}
			if last = item.At; last < warmup {
				warming++
			} else {
				measured++
			}
		}
		if measured != want || math.Abs(float64(warming)-w.Rate*warmup.Seconds()) >= 1 {
			t.Fatalf("%d in the warm-up and %d in the window, which should have %d", warming, measured, want)
		}
	})
}

func TestGapsVaryAsTheirShapeSays(t *testing.T) {
	for _, shape := range []float64{0.1, 0.5, 1, 4, 100, math.Inf(1)} {
		w := openLoop(40_000)
		w.Arrival.Shape = shape
		items := all(w, Key{})
		var gaps []float64
		for i, item := range items[1:] {
			gaps = append(gaps, (item.At - items[i].At).Seconds())
		}
		// Each half alone, so that a drift along the trial shows.
		for half := range slices.Chunk(gaps, len(items)/2) {
			mean, deviation := stat.MeanStdDev(half, nil)
			if want := 1 / math.Sqrt(shape); math.Abs(deviation/mean-want) > 0.06*want+1e-6 || math.Abs(mean*w.Rate-1) > 0.05 {
				t.Errorf("shape %v: mean %v and CV %v, want 0.01 and %v", shape, mean, deviation/mean, want)
			}
		}
	}
}

func TestLengths(t *testing.T) {
	w := openLoop(10_000)
	w.InputTokens, w.OutputTokens = quantity.Length{Low: 1, High: 12}, quantity.Length{Mean: 500, StdDev: 50}
	var inputs, outputs []float64
	for _, item := range all(w, Key{}) {
		if words := len(strings.Fields(item.Prompt)); words != item.InputTokens {
			t.Fatalf("%d words for %d tokens", words, item.InputTokens)
		}
		inputs, outputs = append(inputs, float64(item.InputTokens)), append(outputs, float64(item.OutputTokens))
	}
	if slices.Min(inputs) != 1 || slices.Max(inputs) != 12 || math.Abs(stat.Mean(inputs, nil)-6.5) > 0.15 {
		t.Errorf("1..12 gave %v to %v, mean %v", slices.Min(inputs), slices.Max(inputs), stat.Mean(inputs, nil))
	}
	if mean, deviation := stat.MeanStdDev(outputs, nil); math.Abs(mean-500) > 2 || math.Abs(deviation-50) > 2 {
		t.Errorf("normal:500,50 gave %v, %v", mean, deviation)
	}
	if r := stat.Correlation(outputs[1:], outputs[:len(outputs)-1], nil); math.Abs(r) > 0.04 {
		t.Errorf("neighbouring lengths correlate by %v", r)
	}
	w.OutputTokens = quantity.Length{Mean: 1, StdDev: 1e9}
	for _, item := range all(w, Key{}) {
		if item.OutputTokens < 1 || item.OutputTokens > quantity.MaxTokens {
			t.Fatalf("a length of %d", item.OutputTokens)
		}
	}
}

func TestCalibrationSetsTheWords(t *testing.T) {
	for tokens, want := range map[int]int{512: 251, 13: 2, 3: 1} {
		w := record.Workload{Concurrency: 1, Shape: record.Shape{InputTokens: quantity.FixedLength(tokens), OutputTokens: quantity.FixedLength(1)}}
		item, more := New(w, Key{}, record.Calibration{PerWord: 2, Overhead: 10}).Next()
		if words := len(strings.Fields(item.Prompt)); !more || words != want || item.InputTokens != tokens {
			t.Errorf("%d tokens gave %d words, want %d", tokens, words, want)
		}
	}
}

func TestVocabulary(t *testing.T) {
	if distinct := slices.Compact(slices.Sorted(slices.Values(vocabulary))); len(distinct) != vocabularySize || len(vocabulary) != vocabularySize {
		t.Errorf("%d words, %d distinct", len(vocabulary), len(distinct))
	}
	if !regexp.MustCompile(`^([a-z]{4} )+$`).MatchString(strings.Join(vocabulary, " ") + " ") {
		t.Error("a word is not of four letters")
	}
	space := uint64(1)
	for range nonceWords {
		space *= vocabularySize
	}
	if space != nonceSpace {
		t.Errorf("there are %d nonces", space)
	}
}
