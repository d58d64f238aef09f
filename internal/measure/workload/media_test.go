package workload

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/workload/dataset"
	"loadcell/internal/record"
)

func batchOf(size, tokens int) record.Workload {
	return record.Workload{Concurrency: 1, Shape: record.Shape{BatchSize: size, InputTokens: quantity.FixedLength(tokens), OutputTokens: quantity.FixedLength(9)}}
}

func textsOf(item Item) []string {
	texts := []string{item.Prompt}
	for _, input := range item.More {
		texts = append(texts, input.Prompt)
	}
	return texts
}

func TestEveryInputOfEveryBatchIsNew(t *testing.T) {
	g := New(batchOf(5, 40), Key{}, record.Calibration{Overhead: 19, PerWord: 1, OncePerBatch: 16})
	g.AsInputs(true)
	seen := map[string]bool{}
	for index := range 50 {
		item, _ := g.Next()
		if item.Index != index || item.Inputs != 5 || item.InputTokens != 5*40-4*16 || item.OutputTokens != 0 || len(strings.Fields(item.Query)) != 16 {
			t.Fatalf("%+v", item)
		}
		for _, text := range textsOf(item) {
			seen[text[:2*wordBytes]] = len(strings.Fields(text)) == 21
		}
	}
	for start, isAsLong := range seen {
		if len(seen) != 250 || !isAsLong {
			t.Fatalf("%d beginnings; %q has its length: %v", len(seen), start, isAsLong)
		}
	}
}

func TestShardsShareTheBatchesOfAFile(t *testing.T) {
	var got []string
	for shard := range 2 {
		w := batchOf(3, 1)
		w.Data = &record.Data{}
		g, row := New(w, Key{}, record.Calibration{}), 0
		g.From(Data{Prompt: func() (dataset.Prompt, error) {
			if row++; row > 8 {
				return dataset.Prompt{}, io.EOF
			}
			return dataset.Prompt{Text: strconv.Itoa(row)}, nil
		}})
		g.AsInputs(false)
		g.Only(record.Shard{Index: shard, Count: 2})
		for item, more := g.Next(); more; item, more = g.Next() {
			got = append(got, strings.Join(textsOf(item), ""))
		}
	}
	if !slices.Equal(got, []string{"123", "78", "456"}) {
		t.Error(got)
	}
}

func TestAClassIsWrittenForItsOwnModel(t *testing.T) {
	w := batchOf(0, 100)
	w.Mix = []record.Class{{Name: "own", Weight: 1, Shape: w.Shape, Model: "m"}, {Name: "plain", Weight: 1, Shape: w.Shape}}
	g := New(w, Key{}, record.Calibration{PerWord: 1})
	g.CalibrateModel("m", &record.Server{Calibration: record.Calibration{Overhead: 20, PerWord: 2}})
	words := map[string]int{}
	for range 4 {
		item, _ := g.Next()
		words[item.Class+" "+item.Model] = len(strings.Fields(item.Prompt))
	}
	if len(words) != 2 || words["own m"] != 40 || words["plain "] != 100 {
		t.Error(words)
	}
}

func TestImagesFollowTheSeedAndTheNonce(t *testing.T) {
	w := batchOf(0, 10)
	w.ImageCount = 1
	seeds := map[uint64]int{}
	for _, key := range []Key{{}, {}, {Nonce: "other"}, {Round: 1}, {Attempt: 1}} {
		g := New(w, key, record.Calibration{})
		for range 3 {
			item, _ := g.Next()
			seeds[item.Pictures.Seed]++
		}
	}
	if len(seeds) != 4*3 {
		t.Error(seeds)
	}
}

func TestOnlyItsOwnCapShortensABatch(t *testing.T) {
	for limit, want := range map[int]int{0: 64, 32: 32, 256: 64} {
		w := batchOf(64, 20)
		w.OutputCap, w.BatchCap = 8, limit
		g := New(w, Key{}, record.Calibration{PerWord: 1})
		g.AsInputs(false)
		if item, _ := g.Next(); item.Inputs != want {
			t.Errorf("a cap of %d gives %d inputs", limit, item.Inputs)
		}
	}
}
