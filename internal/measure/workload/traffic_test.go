package workload

import (
	"encoding/json"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/workload/dataset"
	"loadcell/internal/record"
)

func take(g *Generator, most int) (items []Item) {
	for len(items) < most {
		item, more := g.Next()
		if !more {
			break
		}
		items = append(items, item)
	}
	return items
}

func sharedWords(a, b string) (n int) {
	first, second := strings.Fields(a), strings.Fields(b)
	for n < min(len(first), len(second)) && first[n] == second[n] {
		n++
	}
	return n
}

func shapeOf(input, output int) record.Shape {
	return record.Shape{InputTokens: quantity.FixedLength(input), OutputTokens: quantity.FixedLength(output)}
}

func TestPrefixesAreSharedWithinATrialAndNoFurther(t *testing.T) {
	w := record.Workload{Shape: shapeOf(100, 1)}
	w.PrefixTokens, w.Prefixes = 60, 3
	prefixes := map[string]string{}
	for _, item := range take(New(w, Key{}, record.Calibration{}), 60) {
		words := strings.Fields(item.Prompt)
		prefix := strings.Join(words[:60], " ")
		if earlier, seen := prefixes[prefix]; len(words) != 100 || (seen && sharedWords(earlier, item.Prompt) != 60) {
			t.Fatalf("%d words, %d of them shared", len(words), sharedWords(earlier, item.Prompt))
		}
		prefixes[prefix] = item.Prompt
	}
	next := take(New(w, Key{Round: 1}, record.Calibration{}), 1)[0]
	for prefix := range prefixes {
		if len(prefixes) != 3 || sharedWords(prefix, next.Prompt) > 3 {
			t.Errorf("%d prefixes; the next round shares %d words", len(prefixes), sharedWords(prefix, next.Prompt))
		}
	}
}

func TestATraceKeepsItsTimesLengthsAndSharedBlocks(t *testing.T) {
	blocks := dataset.Blocks{Tokens: 512}
	trace := []dataset.Arrival{
		blocks.Add(dataset.Arrival{At: 0, InputTokens: 1200, OutputTokens: 5}, 1, 2, 3),
		blocks.Add(dataset.Arrival{At: 2 * time.Second, InputTokens: 1100, OutputTokens: 6}, 1, 2, 4),
		blocks.Add(dataset.Arrival{At: 4 * time.Second, InputTokens: 600, OutputTokens: 7}, 5, 2),
	}
	w := record.Workload{Rate: 2, Data: &record.Data{TraceRows: 3, TraceRateRPS: 0.5}}
	w.Duration = TraceSpan(w)
	g := New(w, Key{}, record.Calibration{Overhead: 10, PerWord: 1})
	g.From(Data{Trace: trace, Blocks: blocks})
	items := take(g, 10)
	for i, item := range items {
		if row := trace[i]; item.At != row.At/4 || len(strings.Fields(item.Prompt)) != int(row.InputTokens)-10 || item.OutputTokens != int(row.OutputTokens) {
			t.Errorf("row %d: at %v with %d words", i, item.At, len(strings.Fields(item.Prompt)))
		}
	}
	if len(items) != 3 || sharedWords(items[0].Prompt, items[1].Prompt) != 1024 || sharedWords(items[0].Prompt, items[2].Prompt) != 0 {
		t.Errorf("%d items, sharing %d and %d words", len(items), sharedWords(items[0].Prompt, items[1].Prompt), sharedWords(items[0].Prompt, items[2].Prompt))
	}
}

func TestSmallBlocksKeepTheirPlacesAndRowsTakeTheWorkloadsReplyLength(t *testing.T) {
	blocks := dataset.Blocks{Tokens: 16}
	row := dataset.Arrival{InputTokens: 160}
	trace := []dataset.Arrival{blocks.Add(row, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10), blocks.Add(row, 1, 2, 3, 4, 5, 6, 7, 8, 11, 12)}
	g := New(record.Workload{Data: &record.Data{TraceRows: 2, TraceOutput: quantity.FixedLength(4)}}, Key{}, record.Calibration{PerWord: 1.3})
	g.From(Data{Trace: trace, Blocks: blocks})
	items := take(g, 2)
	if shared := sharedWords(items[0].Prompt, items[1].Prompt); shared != 98 || items[1].OutputTokens != 4 {
		t.Errorf("128 tokens at 1.3 a word became %d words, and the reply %d tokens", shared, items[1].OutputTokens)
	}
}

func TestEachTurnOfARowHasItsOwnReplyLengthAndTheIdentityPassIsGreedy(t *testing.T) {
	row := dataset.Prompt{Text: "a", OutputTokens: 30, Later: []dataset.Turn{{Text: "b", OutputTokens: 50}}, Fields: map[string]json.RawMessage{"temperature": []byte("1")}}
	for _, c := range []struct {
		own       bool
		outputCap int
		want      [3]int
	}{{true, 0, [3]int{30, 50, 1}}, {false, 0, [3]int{8, 8, 1}}, {true, 40, [3]int{30, 40, 0}}} {
		w := record.Workload{Shape: shapeOf(1, 8), Turns: quantity.FixedLength(2), OutputCap: c.outputCap, Data: &record.Data{OwnOutput: c.own}}
		g := New(w, Key{}, record.Calibration{})
		g.From(Data{Prompt: func() (dataset.Prompt, error) { return row, nil }})
		first, _ := g.Next()
		if got := [3]int{first.OutputTokens, after(first, "x").OutputTokens, len(first.Fields)}; got != c.want {
			t.Errorf("%+v: the two lengths and the count of fields are %v", c, got)
		}
	}
}

func TestAMixHasItsSharesEvenInAShortTrial(t *testing.T) {
	w := record.Workload{Mix: []record.Class{{Name: "short", Weight: 3, Shape: shapeOf(10, 1)}, {Name: "long", Weight: 1, Shape: shapeOf(90, 2)}}}
	long := 0
	for _, item := range take(New(w, Key{}, record.Calibration{}), 40) {
		if (item.Class == "long") != (item.InputTokens == 90 && item.OutputTokens == 2) {
			t.Errorf("%s has %d tokens", item.Class, item.InputTokens)
		}
		long += item.OutputTokens - 1
	}
	if long < 9 || long > 11 {
		t.Errorf("%d of 40 are long, want a quarter", long)
	}
}

func TestARampSendsEachSecondItsOwnRate(t *testing.T) {
	w := record.Workload{Rate: 10, RampTo: 110, Arrival: quantity.Constant, Duration: quantity.Duration(10 * time.Second), Shape: shapeOf(1, 1)}
	var perSecond [10]float64
	for _, item := range take(New(w, Key{}, record.Calibration{}), 1000) {
		perSecond[int(item.At.Seconds())]++
	}
	for second, n := range perSecond {
		if want := 15 + 10*float64(second); math.Abs(n-want) > 1 {
			t.Errorf("second %d has %g requests, want %g", second, n, want)
		}
	}
}

func TestAFileIsSentOnceAtTheRateWhateverItsLength(t *testing.T) {
	left := 250
	g := New(record.Workload{Rate: 10, Arrival: quantity.Constant, Shape: shapeOf(1, 8), Data: &record.Data{OwnOutput: true, Nonce: true}}, Key{}, record.Calibration{})
	g.From(Data{Prompt: func() (dataset.Prompt, error) {
		if left--; left < 0 {
			return dataset.Prompt{}, io.EOF
		}
		return dataset.Prompt{Messages: []json.RawMessage{[]byte(`{"role":"user","content":"hi","name":"x"}`)}, OutputTokens: 3 * (left % 2)}, nil
	}})
	items := take(g, 1000)
	if last := items[len(items)-1]; len(items) != 250 || last.At != 24900*time.Millisecond || g.Err() != nil || items[0].OutputTokens != 3 || last.OutputTokens != 8 {
		t.Errorf("%d items, the last at %v; error %v", len(items), last.At, g.Err())
	}
	if a, b := string(items[0].Messages[0]), string(items[1].Messages[0]); a == b || !strings.Contains(a, `\nhi"`) || !strings.Contains(a, `"name":"x"`) {
		t.Errorf("with a nonce: %s and %s", a, b)
	}
}
