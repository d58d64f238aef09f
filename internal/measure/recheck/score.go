package recheck

import (
	"context"
	"slices"

	"loadcell/internal/record/logprobs"
)

// longestScored is the most tokens of a prompt that is scored, with a short reply. The server works out logits for each, and sends their top.
const longestScored = 2048

// score asks for the distributions along each of the baseline's replies that the server's own has parted from.
// The first request that brings none shows that it cannot give them.
func (p *Pass) score(ctx context.Context) {
	for _, reference := range p.Baseline {
		own := p.idle[reference.Prompt]
		shared, before := logprobs.SharedTokens(reference.Places, own.Places), own.InputTokens.Value
		if reference.Condition != logprobs.Idle || reference.PromptSHA256 != own.PromptSHA256 ||
			shared == len(own.Places) || shared >= len(reference.Places)-1 || before == 0 || before+len(reference.Places) > longestScored+logprobs.ReplyTokens {
			continue
		}
		// The last token may be the one that ends a reply. Its place is that of the one token that is asked for.
		i := reference.Prompt - p.First
		ask := p.ask(p.Items[i])
		ask.Given, ask.Scores, ask.OutputTokens = logprobs.Spell(reference.Places[:len(reference.Places)-1]), true, 1
		reply := p.fetch(ctx, i, logprobs.Scored, ask)
		if len(reply.Places) <= before {
			return
		}
		reply.Text, reply.Places = ask.Given, reply.Places[before:]
		for k, place := range reply.Places {
			reply.Places[k] = likeliest(place, p.top)
		}
		p.Keep(reply)
	}
}

// likeliest drops the given token if it is listed beyond the top, where it would pass for a bound on those that are not.
func likeliest(place logprobs.Place, top int) logprobs.Place {
	if len(place.Top) <= top {
		return place
	}
	least := slices.Index(place.Logprobs, slices.Min(place.Logprobs))
	place.Top, place.Logprobs = slices.Delete(place.Top, least, least+1), slices.Delete(place.Logprobs, least, least+1)
	return place
}
