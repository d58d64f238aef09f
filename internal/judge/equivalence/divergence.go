package equivalence

import (
	"math"
	"slices"
	"unicode/utf8"

	"gonum.org/v1/gonum/stat"

	"loadcell/internal/record/logprobs"
)

const (
	// rounding is the probability that is lost in sums of 32-bit logprobs.
	rounding = 1e-6
	// implausible is how many nats less likely than the reference's own a token must be, for no rounding to have chosen it.
	implausible = 5
	// sameSettingKL is well above what lies between a token that is generated and one that is scored.
	sameSettingKL = 0.05
)

// isReal reports whether a place has what could be a distribution.
func isReal(p *logprobs.Place) bool {
	total := 0.0
	for _, logprob := range p.Logprobs {
		total += math.Exp(float64(logprob))
	}
	return len(p.Logprobs) > 1 && total <= 1.02 && slices.Min(p.Logprobs) < slices.Max(p.Logprobs)
}

// probabilityOf adds up the tokens that are spelled alike.
func probabilityOf(p *logprobs.Place, token string) (sum float64) {
	for i, listed := range p.Top {
		if listed == token {
			sum += math.Exp(float64(p.Logprobs[i]))
		}
	}
	return sum
}

// divergence estimates KL(p‖q) in nats. It is exact over p's listed tokens and one lump for all others, but that a token
// which q does not list gets as much as it can have there. What that leaves out is taken to vary as the tokens do that both list.
func divergence(p, q *logprobs.Place) (kl float64) {
	var missing, ratios []float64
	var sharedP, sharedQ, missingP, listedQ float64
	for i, token := range p.Top {
		if slices.Index(p.Top, token) < i {
			continue
		}
		switch inP, inQ := probabilityOf(p, token), probabilityOf(q, token); {
		case inP == 0:
		case inQ == 0:
			missing = append(missing, inP)
			missingP += inP
		default:
			ratios = append(ratios, math.Log(inP/inQ))
			kl += inP * math.Log(inP/inQ)
			sharedP += inP
			sharedQ += inQ
		}
	}
	for _, logprob := range q.Logprobs {
		listedQ += math.Exp(float64(logprob))
	}
	// Errors of variance v in logits give a KL of v/2, however probable their tokens are.
	if len(ratios) > 1 {
		kl += max(1-sharedP, 0) * stat.Variance(ratios, nil) / 2
	}
	restP, restQ := max(1-sharedP, rounding), max(1-sharedQ, rounding)
	scale := min(restQ/restP, max(1-listedQ, rounding)/missingP)
	least := max(math.Exp(float64(slices.Min(q.Logprobs))), math.SmallestNonzeroFloat32)
	for _, inP := range missing {
		inQ := min(inP*scale, least)
		kl += inP * math.Log(inP/inQ)
		restP -= inP
		restQ -= inQ
	}
	restP, restQ = max(restP, rounding), max(restQ, rounding)
	return max(kl+restP*math.Log(restP/restQ), 0)
}

// pair is two replies to one prompt, and how they compare while they have the same text before them.
type pair struct {
	reference, other *logprobs.Reply
	// tally has the KL of all the places that were compared, and late that of those past a short reply's end.
	tally
	late tally
	// depth is how far into the replies those reach.
	sameTop, depth int
	// scored has the other's places along the reference's text, if they were compared after the two had parted.
	scored []logprobs.Place
	// worst is the place of worstKL, or that of a token that the reference all but rules out.
	worst    int
	worstKL  float64
	ruledOut bool
	// worstEnd has the worst place instead, if that is in an end that was resumed.
	worstEnd *pair
	// isBroken says that a text is not that of its tokens, or that the logprobs were no numbers.
	isBroken bool
	// isUnexplained says that the texts part where the logprobs neither allow it nor rule it out.
	isUnexplained bool
	// rests are the two texts from the worst place on, if it was they that told.
	rests [2]string
}

// isSuspect reports whether a pair is amiss by other signs than its KL.
func (c *pair) isSuspect() bool { return c.ruledOut || c.isBroken || c.isUnexplained }

func (c *pair) badness() float64 {
	if c.ruledOut || c.isBroken {
		return max(c.worstKL, implausible)
	}
	return c.worstKL
}

func pairOf(reference, other *logprobs.Reply) pair {
	c := pair{reference: reference, other: other}
	c.compareFrom(0)
	c.compareTexts()
	return c
}

// compareFrom compares places up to the first at which the tokens differ.
func (c *pair) compareFrom(from int) {
	reference, other := c.reference, c.other
	for i := from; i < min(len(reference.Places), len(other.Places)); i++ {
		p, q := &reference.Places[i], &other.Places[i]
		if p.Token != q.Token && (isJoined(p) || isJoined(q)) {
			break
		}
		if isReal(p) && isReal(q) {
			c.addPlace(i, q, p.Token == q.Token)
		}
		if p.Token != q.Token {
			// To force a length, one engine bars the token that would end a reply, and another goes on after it.
			if isReal(p) && rulesOut(p, q.Token) && (!reference.IsWhole || !isReal(q) || !wouldEnd(q) || !wouldEnd(p)) {
				c.worst, c.ruledOut = i, true
			}
			c.isUnexplained = isReal(p) && !isReal(q) && !slices.Contains(p.Top, q.Token)
			break
		}
	}
}

func wouldEnd(p *logprobs.Place) bool {
	token := likeliestOf(p)
	return token == "" || marker.MatchString(token)
}

func (c *pair) addPlace(i int, q *logprobs.Place, sameTop bool) {
	kl := divergence(&c.reference.Places[i], q)
	c.add(tally{kl, 1})
	if c.depth = i + 1; i >= logprobs.ReplyTokens {
		c.late.add(tally{kl, 1})
	}
	if kl > c.worstKL {
		if c.worstKL = kl; !c.ruledOut && !c.isBroken {
			c.worst = i
		}
	}
	if sameTop {
		c.sameTop++
	}
}

// goOn compares the places after the first differing token, as far as the other server scored the reference's own tokens.
func (c *pair) goOn(scored []logprobs.Place) {
	reference, own := c.reference.Places, c.other.Places
	parted := logprobs.SharedTokens(reference, own)
	end := min(logprobs.SharedTokens(reference, scored)+1, len(reference), len(scored))
	// Where they part, the server must score as it replied. If not, a template has put the text in another setting.
	if parted+1 >= end || parted == len(own) || !isReal(&own[parted]) || !isReal(&scored[parted]) || divergence(&own[parted], &scored[parted]) > sameSettingKL {
		return
	}
	c.scored = scored
	for i := parted + 1; i < end; i++ {
		if p, q := &reference[i], &scored[i]; isReal(p) && isReal(q) {
			c.addPlace(i, q, likeliestOf(p) == likeliestOf(q))
		}
	}
}

func likeliestOf(p *logprobs.Place) string {
	return p.Top[slices.Index(p.Logprobs, slices.Max(p.Logprobs))]
}

// instead is how the other goes on at the worst place: by its own reply, or past that by the token that it had likeliest.
func (c *pair) instead() string {
	if c.scored != nil && c.worst > logprobs.SharedTokens(c.reference.Places, c.other.Places) {
		return likeliestOf(&c.scored[c.worst])
	}
	return spell(c.other, c.worst, c.worst+shownTokens)
}

// isJoined reports whether a place stands for several tokens. llama.cpp gives
// those of one character as one, with the distribution of the last.
func isJoined(p *logprobs.Place) bool {
	return !slices.Contains(p.Top, p.Token) && (utf8.RuneCountInString(p.Token) < len(p.Token))
}

func rulesOut(p *logprobs.Place, token string) bool {
	atMost := max(probabilityOf(p, token), math.Exp(float64(slices.Min(p.Logprobs))))
	return probabilityOf(p, p.Token) > atMost*math.Exp(implausible)
}
