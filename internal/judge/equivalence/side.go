package equivalence

import (
	"cmp"
	"slices"

	"loadcell/internal/record/logprobs"
)

// side is one variant's replies, over all its passes.
type side struct {
	name string
	// replies are in the order of their prompts.
	replies  map[logprobs.Condition][]*logprobs.Reply
	inFlight int
	fault    string
	scope    logprobs.Scope
	// lacks says what is wrong with its logprobs, if they cannot be used.
	lacks string
}

func sideOf(name string, passes []logprobs.Pass) *side {
	s := &side{name: name, replies: map[logprobs.Condition][]*logprobs.Reply{}}
	if len(passes) == 0 {
		s.fault = name + " had no logprobs pass; finish the run, or run it with --check-output"
	}
	for _, pass := range passes {
		s.fault = cmp.Or(s.fault, pass.Fault)
		if timed := s.scope.Timed; pass.Scope != nil {
			s.scope = *pass.Scope
			s.scope.Timed = slices.Concat(timed, pass.Scope.Timed)
		}
		s.inFlight = max(s.inFlight, pass.InFlight)
		for i := range pass.Replies {
			r := &pass.Replies[i]
			s.replies[r.Condition] = append(s.replies[r.Condition], r)
		}
	}
	for _, replies := range s.replies {
		slices.SortFunc(replies, func(a, b *logprobs.Reply) int { return a.Prompt - b.Prompt })
	}
	s.lacks = lackOf(s.replies[logprobs.Idle])
	return s
}

// lackOf takes logprobs for made up if they are no distributions, leave out the tokens that were
// chosen, or are the same at each position whatever the prompt.
func lackOf(replies []*logprobs.Reply) string {
	var places, sound, listed int
	var varies bool
	atPosition, prompts := map[int]float32{}, map[string]bool{}
	for _, r := range replies {
		prompts[r.PromptSHA256] = true
		for i := range r.Places {
			p := &r.Places[i]
			if places++; !isReal(p) {
				continue
			}
			if sound++; slices.Contains(p.Top, p.Token) || isJoined(p) {
				listed++
			}
			spread := slices.Max(p.Logprobs) - slices.Min(p.Logprobs)
			earlier, seen := atPosition[i]
			atPosition[i], varies = spread, varies || (seen && earlier != spread)
		}
	}
	switch {
	case places == 0:
		return "gives no logprobs"
	case 10*sound < 9*places || 2*listed < sound || (!varies && len(prompts) > 1):
		return "gives logprobs that are made up"
	}
	return ""
}

// matched is the replies of two conditions, or two servers, to the same prompts.
type matched struct {
	pairs []pair
	// lost counts the prompts with a failure or without logprobs on one side, and whyLost tells of one.
	lost    int
	whyLost string
	// refused are those of them that were sent for being the longest, and are too long for both. lostIn counts the others by their groups.
	refused int
	lostIn  map[string]int
	scope   logprobs.Scope
	// lacks is set if only the texts can be compared.
	lacks string
	// isSelf says that both are one server's.
	isSelf bool
}

// seen counts the replies that were compared. Corruption is not seen after rounding has parted
// two texts, so of a server against itself, only the part before that counts, unless the end was resumed.
func (m matched) seen() (replies float64) {
	for _, p := range m.pairs {
		if m.isSelf && m.lacks == "" {
			replies += float64(p.depth) / float64(max(len(p.reference.Places), 1))
		} else {
			replies++
		}
	}
	return replies
}

// match sets replies against a side's idle ones.
func (s *side) match(others []*logprobs.Reply, lacks string) matched {
	m := matched{lacks: lacks, scope: s.scope, lostIn: map[string]int{}}
	for _, reference := range s.replies[logprobs.Idle] {
		other := replyTo(reference.Prompt, others)
		if other == nil {
			continue
		}
		why := cmp.Or(other.Error, reference.Error)
		if other.PromptSHA256 != reference.PromptSHA256 || other.IsWhole != reference.IsWhole {
			why = "the two were sent different prompts"
		}
		p := pair{reference: reference, other: other}
		if why == "" && lacks == "" {
			p = pairOf(reference, other)
		}
		if lacks == "" && why == other.Error && reference.Error == "" && notANumber.MatchString(why) {
			why, p.isBroken, p.rests = "", true, [2]string{reference.Text, other.Error}
		}
		switch {
		case why != "":
		case lacks != "" && reference.Text+other.Text == "" && reference.By == "":
			why = "the replies have no text"
		case lacks == "" && p.places == 0 && !p.isSuspect():
			why = "a reply has no logprobs"
		default:
			m.pairs = append(m.pairs, p)
			continue
		}
		m.lost++
		m.whyLost = cmp.Or(m.whyLost, why)
		if reference.IsLongest && reference.Error != "" && other.Error != "" {
			m.refused++
			continue
		}
		for _, group := range groupsOf(reference) {
			m.lostIn[group]++
		}
	}
	return m
}

func replyTo(prompt int, replies []*logprobs.Reply) *logprobs.Reply {
	if i, found := slices.BinarySearchFunc(replies, prompt, func(r *logprobs.Reply, prompt int) int { return r.Prompt - prompt }); found {
		return replies[i]
	}
	return nil
}

// goOn takes each pair past its first differing token, if the other server scored the reference's text.
func (m matched) goOn(scored []*logprobs.Reply) {
	for i := range m.pairs {
		if r := replyTo(m.pairs[i].reference.Prompt, scored); r != nil && m.lacks == "" {
			m.pairs[i].goOn(r.Places)
		}
	}
}

// against sets one of a side's conditions against its idle replies.
func (s *side) against(condition logprobs.Condition, lacks string) matched {
	m := s.match(s.replies[condition], lacks)
	m.isSelf = true
	m.compareEnds(s.replies[logprobs.Resumed])
	return m
}

func (s *side) lacking() string {
	if s.lacks == "" {
		return ""
	}
	return s.name + " " + s.lacks
}

// wasCached reports whether the server says that it had nearly all of a prompt, and not only a shared beginning.
func wasCached(first, second *logprobs.Reply) bool {
	cached := first.CachedTokens.Value
	return 2*cached > first.InputTokens.Value && cached >= second.CachedTokens.Value
}

// tokenizersDiffer goes by how the two count the same prompts, and split the same replies.
// Another template changes every count by the same amount.
func tokenizersDiffer(pairs []pair) bool {
	offsets := map[int]int{}
	var counted, commonest, sameText, splitOtherwise int
	for _, p := range pairs {
		if a, b := p.reference.InputTokens.Value, p.other.InputTokens.Value; a > 0 && b > 0 {
			counted++
			offsets[a-b]++
			commonest = max(commonest, offsets[a-b])
		}
		if a, b := p.reference.Places, p.other.Places; p.reference.Text == p.other.Text && len(a) > 1 && len(b) > 1 {
			sameText++
			// Engines spell the token that ends a reply as they like.
			n := min(len(a), len(b)) - 1
			if !slices.EqualFunc(a[:n], b[:n], func(x, y logprobs.Place) bool { return x.Token == y.Token }) {
				splitOtherwise++
			}
		}
	}
	return 2*commonest < counted || 2*splitOtherwise > sameText
}
