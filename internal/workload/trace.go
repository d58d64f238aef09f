package workload

import (
	"math"
	"math/rand/v2"
	"time"

	"loadcell/internal/record"
)

// blockTokens is the length of the text that one of a Mooncake trace's hash ids stands for.
const blockTokens = 512

// lastRequestMargin keeps a trace's last request inside the window, though it is sent a little late.
const lastRequestMargin = 50 * time.Millisecond

// TraceSpan returns how long the replay of a workload's trace takes, at its rate.
func TraceSpan(w record.Workload) record.Duration {
	span := time.Duration(math.Ceil(float64(w.Data.TraceRows)/w.Rate*1000)) * time.Millisecond
	return record.Duration(span + lastRequestMargin)
}

// fromTrace makes a prompt of a row's length. Rows with the same leading hash
// ids get the same leading text, so the server's prefix cache sees what the
// traced one did. A closed loop takes only the lengths, over and over.
func (g *Generator) fromTrace(item *Item, random *rand.Rand) bool {
	w := &g.workload
	row := g.data.Trace[item.Index%w.Data.TraceRows]
	if w.Rate > 0 {
		item.At = seconds(row.At.Seconds() * w.Data.TraceRateRPS / w.Rate)
		if item.Index >= w.Data.TraceRows || item.At >= time.Duration(w.Warmup+w.Duration) {
			return false
		}
	}
	item.OutputTokens = row.OutputTokens
	words, blockWords := g.wordsFor(item, row.InputTokens), g.plainWords(blockTokens)
	var text promptText
	text.Grow(words * wordBytes)
	for _, block := range row.Blocks {
		n := min(blockWords, words)
		g.addShared(&text, n, "block", block)
		words -= n
	}
	text.add(words, nonceOf(g.nonce, item.Index), random)
	item.Prompt = text.String()
	return true
}
