package quantity

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxLoads limits the points of a sweep.
const MaxLoads = 64

// Loads is a list of concurrencies or rates, in rising order.
type Loads []float64

func (l Loads) String() string {
	words := make([]string, len(l))
	for i, load := range l {
		words[i] = plain(load)
	}
	return strings.Join(words, ",")
}

// MarshalText writes the list as it is typed.
func (l Loads) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText adds to the list, so that a flag may be repeated.
func (l *Loads) UnmarshalText(text []byte) error {
	words := strings.Fields(strings.ReplaceAll(string(text), ",", " "))
	if len(words) == 0 {
		return errors.New("want a list such as 1,4,16")
	}
	for _, word := range words {
		load, ok := finite(word)
		if !ok || load <= 0 {
			return errors.New("want numbers above 0, as in 1,4,16")
		}
		*l = append(*l, load)
	}
	slices.Sort(*l)
	if *l = slices.Compact(*l); len(*l) > MaxLoads {
		return fmt.Errorf("want at most %d loads", MaxLoads)
	}
	return nil
}
