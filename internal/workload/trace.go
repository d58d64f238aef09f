package workload

import (
	"math"
	"math/rand/v2"
	"time"

	"loadcell/internal/dataset"
	"loadcell/internal/record"
)

// lastRequestMargin keeps a trace's last request inside the window, though it is sent a little late.
const lastRequestMargin = 50 * time.Millisecond

// TraceSpan returns how long the replay of a workload's trace takes, at its rate.
func TraceSpan(w record.Workload) record.Duration {
	span := time.Duration(math.Ceil(float64(w.Data.TraceRows)/w.Rate*1000)) * time.Millisecond
	return record.Duration(span + lastRequestMargin)
}

func (g *Generator) traceSlot(index int) slot {
	w := &g.workload
	if index >= w.Data.TraceRows {
		return slot{}
	}
	at := seconds(g.data.Trace[index].At.Seconds() * w.Data.TraceRateRPS / w.Rate)
	return slot{at: at, exists: at < time.Duration(w.Warmup+w.Duration)}
}

// fromTrace makes a prompt of a row's length. Rows with the same leading hash
// ids get the same leading text, so the server's prefix cache sees what the
// traced one did. A closed loop takes only the lengths, over and over.
func (g *Generator) fromTrace(item *Item, random *rand.Rand) {
	row := g.data.Trace[item.Index%g.workload.Data.TraceRows]
	item.OutputTokens = row.OutputTokens
	words, blockWords := g.wordsFor(item, row.InputTokens), g.plainWords(dataset.BlockTokens)
	var text promptText
	text.Grow(words * wordBytes)
	for _, block := range row.Blocks {
		n := min(blockWords, words)
		g.addShared(&text, n, "block", block)
		words -= n
	}
	text.add(words, nonceOf(g.nonce, item.Index), random)
	item.Prompt = text.String()
}
