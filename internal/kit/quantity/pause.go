package quantity

import (
	"errors"
	"strings"
	"time"
)

// maxPause keeps the longest draw well inside a time.Duration.
const maxPause = Duration(24 * time.Hour)

// Pause is a distribution of think times: fixed, uniform or exponential.
type Pause struct {
	// Low and High bound a uniform draw; equal for a fixed pause.
	Low, High Duration
	// ExpMean, when set, is the mean of an exponential draw.
	ExpMean Duration
}

// FixedPause returns the pause that is always d.
func FixedPause(d Duration) Pause { return Pause{Low: d, High: d} }

// Mean is zero only where there is no pause.
func (p Pause) Mean() Duration { return p.ExpMean + (p.Low+p.High+1)/2 }

func (p Pause) String() string {
	switch {
	case p.ExpMean > 0:
		return "exp:" + p.ExpMean.String()
	case p.Low == p.High:
		return p.Low.String()
	}
	return p.Low.String() + ".." + p.High.String()
}

// MarshalText implements encoding.TextMarshaler.
func (p Pause) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads "2s", "1s..3s" or "exp:8s".
func (p *Pause) UnmarshalText(text []byte) error {
	spec, isExponential := strings.CutPrefix(Compact(text), "exp:")
	lowText, highText, isRange := strings.Cut(spec, "..")
	if !isRange {
		highText = lowText
	}
	var low, high Duration
	lowErr := low.UnmarshalText([]byte(lowText))
	highErr := high.UnmarshalText([]byte(highText))
	switch {
	case lowErr != nil || highErr != nil || (isExponential && isRange) || strings.Contains(spec, "..."):
		return errors.New("want a pause written as 2s, a range such as 1s..3s, or exp:8s for random pauses with that mean")
	case high < low:
		return errors.New("want the shorter pause first, as in 1s..3s")
	case high > maxPause:
		return errors.New("want a pause of 24h at most")
	case isExponential && low == 0:
		return errors.New("want a mean above zero, as in exp:8s")
	case isExponential:
		*p = Pause{ExpMean: low}
	default:
		*p = Pause{Low: low, High: high}
	}
	return nil
}
