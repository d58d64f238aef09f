package record

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"loadcell/internal/kit/quantity"
)

// SLO is the latency that a request must meet, and the share that must meet it.
type SLO struct {
	TTFT, TPOT, E2E Limit
	Pass            quantity.Share
}

// Limit is a latency limit by prompt length, shortest prompts first. An empty
// one limits nothing.
type Limit []Tier

// Tier applies to prompts of at most UpToTokens.
type Tier struct {
	UpToTokens int
	Most       time.Duration
}

const (
	anyLength   = math.MaxInt
	defaultPass = 0.95
)

// DefaultSLO applies where none is given.
func DefaultSLO() SLO {
	return SLO{
		TTFT: Limit{{4096, 2 * time.Second}, {32768, 4 * time.Second}, {anyLength, 6 * time.Second}},
		TPOT: Limit{{anyLength, 50 * time.Millisecond}},
		Pass: defaultPass,
	}
}

// IsZero reports whether no SLO was given.
func (s SLO) IsZero() bool { return s.Pass == 0 }

// OrDefault returns the default SLO in place of a zero one.
func (s SLO) OrDefault() SLO {
	if s.IsZero() {
		return DefaultSLO()
	}
	return s
}

// Milliseconds returns the limit for a prompt of that length, or false if there is none.
func (l Limit) Milliseconds(inputTokens int) (float64, bool) {
	for _, tier := range l {
		if inputTokens <= tier.UpToTokens {
			return float64(tier.Most) / float64(time.Millisecond), true
		}
	}
	return 0, false
}

func (s SLO) String() string {
	if s.IsZero() {
		return ""
	}
	var terms []string
	for _, name := range []string{"ttft", "tpot", "e2e"} {
		for _, tier := range *s.limit(name) {
			term := name + "<=" + tier.Most.String()
			if tier.UpToTokens != anyLength {
				term += "@" + strconv.Itoa(tier.UpToTokens)
			}
			terms = append(terms, term)
		}
	}
	return strings.Join(append(terms, "pass>="+s.Pass.String()), ",")
}

// MarshalText implements encoding.TextMarshaler.
func (s SLO) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads terms such as "ttft<=2s@4096,ttft<=6s,tpot<=50ms,pass>=95%".
func (s *SLO) UnmarshalText(text []byte) error {
	parsed := SLO{}
	for term := range strings.SplitSeq(quantity.Compact(text), ",") {
		if err := parsed.add(term); err != nil {
			return fmt.Errorf("in %q: %w", term, err)
		}
	}
	for _, limit := range []Limit{parsed.TTFT, parsed.TPOT, parsed.E2E} {
		slices.SortFunc(limit, func(a, b Tier) int { return cmp.Compare(a.UpToTokens, b.UpToTokens) })
		if len(limit) > 0 && limit[len(limit)-1].UpToTokens != anyLength {
			return errors.New("tiers need a last limit without @ for longer prompts, as in ttft<=2s@4096,ttft<=6s")
		}
	}
	parsed.Pass = cmp.Or(parsed.Pass, defaultPass)
	*s = parsed
	return nil
}

func (s *SLO) add(term string) error {
	if share, ok := strings.CutPrefix(term, "pass>="); ok {
		if s.Pass != 0 {
			return errors.New("the pass rate is given twice")
		}
		if err := s.Pass.UnmarshalText([]byte(share)); err != nil || s.Pass >= quantity.LeastShare {
			return err
		}
		return errors.New("the pass rate must be above 0%")
	}
	name, value, _ := strings.Cut(term, "<=")
	limit := s.limit(name)
	if limit == nil {
		return errors.New("want terms like ttft<=2s,tpot<=50ms,e2e<=30s,pass>=95%, quoted for the shell")
	}
	tier := Tier{UpToTokens: anyLength}
	value, tokens, tiered := strings.Cut(value, "@")
	var err error
	if tier.Most, err = time.ParseDuration(value); err != nil || tier.Most <= 0 {
		return errors.New("a limit is a time above zero with its unit, such as 2s or 50ms")
	}
	if tiered {
		if tier.UpToTokens, err = strconv.Atoi(tokens); err != nil || tier.UpToTokens < 1 {
			return errors.New("after @ comes the longest prompt that the limit applies to, in tokens")
		}
	}
	if slices.ContainsFunc(*limit, func(t Tier) bool { return t.UpToTokens == tier.UpToTokens }) {
		return errors.New("that limit is given twice")
	}
	*limit = append(*limit, tier)
	return nil
}

func (s *SLO) limit(name string) *Limit {
	return map[string]*Limit{"ttft": &s.TTFT, "tpot": &s.TPOT, "e2e": &s.E2E}[name]
}
