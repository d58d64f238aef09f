package workload

import (
	"math"
	"math/rand/v2"
	"strings"

	"loadcell/internal/record"
)

// vocabulary has common words of one length, which tokenizers count alike. A
// prompt's token count then depends on how many words it has, not on which.
var vocabulary = strings.Fields(`
	also back been book both call came care city come down draw each even farm find
	fish food form four from give good grow hand hard have head hear help here high
	home idea just keep kind know land last late left life like line live long look
	made make many mean more most move much must name near need next once only open
	over page part play read real room said same seem show side some stop such take
	tell than that them then they this time tree turn very walk want well went were`)

const (
	vocabularySize = 96
	wordBytes      = len(" word")
	nonceWords     = 9
	// nonceSpace is vocabularySize to the power of nonceWords.
	nonceSpace = 692533995824480256
	// nonceStride shares no factor with vocabularySize, so stepping by it repeats
	// a first word only after all 96, a first pair only after 96², and so on.
	nonceStride = 1_000_003
)

var spacedWords = func() (spaced [vocabularySize][wordBytes]byte) {
	for i, word := range vocabulary {
		copy(spaced[i][:], " "+word)
	}
	return spaced
}()

// nonceOf returns a number that differs for every index.
func nonceOf(base uint64, index int) uint64 {
	return (base%nonceSpace + uint64(index)*nonceStride) % nonceSpace
}

// promptText is a prompt being written.
type promptText struct{ strings.Builder }

// add adds that many words: the nonce first, then random ones. Each has a space
// before it, the first too, since that is the form that is one token.
func (text *promptText) add(words int, nonce uint64, random *rand.Rand) {
	// Words are gathered in a buffer, since a write for each would cost more than drawing it.
	var buffer [256 * wordBytes]byte
	gathered := 0
	for i := range words {
		choice := random.Uint64N(vocabularySize)
		if i < nonceWords {
			choice = nonce % vocabularySize
			nonce /= vocabularySize
		}
		*(*[wordBytes]byte)(buffer[gathered:]) = spacedWords[choice]
		if gathered += wordBytes; gathered == len(buffer) || i == words-1 {
			text.Write(buffer[:gathered])
			gathered = 0
		}
	}
}

// addQuickly is add with one draw for every few words, for prompts so long that the draws are most of their cost.
func (text *promptText) addQuickly(words int, nonce uint64, random *rand.PCG) {
	var buffer [nonceWords * wordBytes]byte
	for digits := nonce; words > 0; digits, words = random.Uint64(), words-nonceWords {
		for i := range nonceWords {
			*(*[wordBytes]byte)(buffer[i*wordBytes:]) = spacedWords[digits%vocabularySize]
			digits /= vocabularySize
		}
		text.Write(buffer[:min(words, nonceWords)*wordBytes])
	}
}

func prompt(words int, nonce uint64, random *rand.Rand) string {
	var text promptText
	text.add(words, nonce, random)
	return text.String()
}

// WordsFor returns how many words make a prompt of that many tokens, as nearly
// as can be. Uncalibrated, a word is taken for a token.
func WordsFor(tokens int, calibration record.Calibration) int {
	if calibration.PerWord == 0 {
		return tokens
	}
	return max(1, int(math.Round((float64(tokens)-calibration.Overhead)/calibration.PerWord)))
}

// ProbePrompt returns a prompt that shares no prefix with one of any trial. The
// probes of a run are told apart by their number.
func ProbePrompt(words int, runNonce string, number int) string {
	base := digest("probe " + runNonce)
	return prompt(words, nonceOf(base, number), rand.New(rand.NewPCG(base, scramble(uint64(number)))))
}

// fromTrace makes a prompt of a row's length. Rows with the same leading hash
// ids get the same leading text, so the server's prefix cache sees what the
// traced one did. A closed loop takes only the lengths, over and over.
func (g *Generator) fromTrace(item *Item, random *rand.Rand) {
	index := item.Index
	if g.workload.Rate == 0 {
		index %= g.workload.Data.TraceRows
	}
	row := g.data.Trace[g.workload.Data.TraceSkipped+index]
	if item.OutputTokens = int(row.OutputTokens); item.OutputTokens == 0 {
		item.OutputTokens = draw(g.workload.Data.TraceOutput, random)
	}
	item.Line = int(row.Line)
	if item.drawnTokens = int(row.InputTokens); item.isOutline {
		return
	}
	words := g.wordsFor(item, item.drawnTokens)
	if g.passages != nil {
		parts := blockParts(digest("block"), g.data.Blocks.Of(row), func(blocks int) int { return blocks * g.data.Blocks.Tokens })
		g.cutPrompt(item, words, parts, nonceOf(g.nonce, item.Index), g.ownPlace(item.Index))
		return
	}
	var text promptText
	text.Grow(words * wordBytes)
	shared := 0
	for i, id := range g.data.Blocks.Of(row) {
		// Each end is rounded, not each length, or small blocks would drift from their places.
		end := min(g.plainWords((i+1)*g.data.Blocks.Tokens), words)
		g.addShared(&text, end-shared, "block", id)
		shared = end
	}
	text.add(words-shared, nonceOf(g.nonce, item.Index), random)
	item.Prompt = text.String()
}
