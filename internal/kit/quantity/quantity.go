// Package quantity has the values of settings that are typed as text, such as 30s, 95% or 100..900. Each is written as it is read.
package quantity

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// Duration is a time.Duration that is written as text, such as "30s".
type Duration time.Duration

// Seconds returns the duration in seconds.
func (d Duration) Seconds() float64 { return time.Duration(d).Seconds() }

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads "1m30s", or a bare number as seconds.
func (d *Duration) UnmarshalText(text []byte) error {
	spec := strings.TrimSpace(string(text))
	if _, err := strconv.ParseFloat(spec, 64); err == nil {
		spec += "s"
	}
	parsed, err := time.ParseDuration(spec)
	if err != nil || parsed < 0 {
		return errors.New("want a duration such as 500ms, 30s or 5m")
	}
	*d = Duration(parsed)
	return nil
}

// Share is a fraction from 0 to 1.
type Share float64

// LeastShare is the smallest that is not written as 0%.
const LeastShare Share = 1e-11

func (s Share) String() string { return plain(math.Round(float64(s)*1e11)/1e9) + "%" }

// MarshalText implements encoding.TextMarshaler.
func (s Share) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads "5%" or "0.05".
func (s *Share) UnmarshalText(text []byte) error {
	spec := Compact(text)
	if percent, ok := strings.CutSuffix(spec, "%"); ok {
		spec = percent + "e-2" // exact, where dividing by 100 would round twice
	}
	value, ok := finite(spec)
	if !ok || value < 0 || value > 1 {
		return errors.New("want a share from 0% to 100%, written as 95% or 0.95")
	}
	*s = Share(value)
	return nil
}

// Compact drops the case and spacing that carry no meaning in a setting.
func Compact(text []byte) string {
	return strings.ToLower(strings.Join(strings.Fields(string(text)), ""))
}

func finite(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

func plain(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
