package sample

import "loadcell/internal/record"

// counterSum adds up how much a set of named counters has grown since its first
// reading. Each is followed apart, so that one's reset cannot hide behind
// another's growth.
type counterSum struct {
	last  map[string]record.Number // nil before the first reading
	grown float64
}

// add takes a reading. The sum is missing if it has no counter, or one without a
// value. A counter that falls was reset, and one that appears after the first
// reading was created by its first use: both count from zero.
func (c *counterSum) add(now map[string]record.Number) record.Number {
	first := c.last == nil
	if first {
		c.last = map[string]record.Number{}
	}
	complete := len(now) > 0
	for name, value := range now {
		last, seen := c.last[name]
		if !seen && !first {
			last = record.Some(0.0)
		}
		switch {
		case !value.Known:
			complete, value = false, last
		case !last.Known:
		case value.Value < last.Value:
			c.grown += value.Value
		default:
			c.grown += value.Value - last.Value
		}
		c.last[name] = value
	}
	if !complete {
		return record.Number{}
	}
	return record.Some(c.grown)
}

// restart says that every counter is known to have gone back to zero.
func (c *counterSum) restart() { clear(c.last) }
