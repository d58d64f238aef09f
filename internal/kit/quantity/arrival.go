package quantity

import (
	"errors"
	"math"
	"strings"
)

// Arrival is the pattern of an open loop's send times.
type Arrival struct {
	// Shape is that of the gamma distribution of gaps: 1 is Poisson, below 1 is
	// burstier, and infinity is constant.
	Shape float64
}

// The two named patterns.
var (
	Poisson  = Arrival{Shape: 1}
	Constant = Arrival{Shape: math.Inf(1)}
)

func (a Arrival) String() string {
	switch a {
	case Poisson, Arrival{}:
		return "poisson"
	case Constant:
		return "constant"
	}
	return "gamma:" + plain(a.Shape)
}

// MarshalText implements encoding.TextMarshaler.
func (a Arrival) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads "poisson", "constant" or "gamma:SHAPE".
func (a *Arrival) UnmarshalText(text []byte) error {
	spec := Compact(text)
	shapeText, isGamma := strings.CutPrefix(spec, "gamma:")
	shape, isNumber := finite(shapeText)
	switch {
	case spec == "poisson":
		*a = Poisson
	case spec == "constant":
		*a = Constant
	case isGamma && isNumber && shape >= 0.01 && shape <= 1e6:
		*a = Arrival{Shape: shape}
	default:
		return errors.New("want poisson, constant or gamma:SHAPE, with a shape from 0.01 to 1000000 (below 1 is burstier than Poisson)")
	}
	return nil
}
