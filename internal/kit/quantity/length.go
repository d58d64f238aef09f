package quantity

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// MaxTokens limits a synthetic length, so that a prompt fits one input line.
const MaxTokens = 3_000_000

// Length is a distribution of token counts: fixed, uniform or normal.
type Length struct {
	// Low and High bound a uniform draw, ends included; equal for a fixed length.
	Low, High int
	// Mean and StdDev describe a normal draw when Mean is set.
	Mean, StdDev float64
}

// FixedLength returns the length that is always n.
func FixedLength(n int) Length { return Length{Low: n, High: n} }

func (l Length) String() string {
	switch {
	case l.Mean > 0:
		return "normal:" + plain(l.Mean) + "," + plain(l.StdDev)
	case l.Low == l.High:
		return strconv.Itoa(l.Low)
	}
	return fmt.Sprintf("%d..%d", l.Low, l.High)
}

// MarshalText implements encoding.TextMarshaler.
func (l Length) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads "512", "100..900" or "normal:512,64".
func (l *Length) UnmarshalText(text []byte) error {
	bad := fmt.Errorf("want a length from 1 to %d tokens, written as 512, 100..900 or normal:512,64", MaxTokens)
	spec := Compact(text)
	if rest, ok := strings.CutPrefix(spec, "normal:"); ok {
		meanText, devText, _ := strings.Cut(rest, ",")
		mean, meanOK := finite(meanText)
		dev, devOK := finite(devText)
		if !meanOK || !devOK || mean < 1 || mean > MaxTokens || dev < 0 {
			return bad
		}
		*l = Length{Mean: mean, StdDev: dev}
		return nil
	}
	lowText, highText, isRange := strings.Cut(spec, "..")
	if !isRange {
		highText = lowText
	}
	low, lowErr := strconv.Atoi(lowText)
	high, highErr := strconv.Atoi(highText)
	if lowErr != nil || highErr != nil || low < 1 || high < low || high > MaxTokens {
		return bad
	}
	*l = Length{Low: low, High: high}
	return nil
}

// Widen returns the range that has both lengths. The zero Length has none.
func (l Length) Widen(by Length) Length {
	return Length{Low: min(cmp.Or(l.Low, math.MaxInt), by.Least()), High: max(l.High, by.Most())}
}

// Most is the largest length, or the mean of a distribution that has no largest.
func (l Length) Most() int { return max(l.High, int(l.Mean)) }

// Least is the smallest length, or the mean of a distribution that has no smallest.
func (l Length) Least() int { return max(l.Low, int(l.Mean)) }
