package formula

import (
	"errors"
	"math"

	"loadcell/internal/kit/lists"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// bounds is a closed range of numbers.
type bounds struct{ low, high float64 }

var everything = bounds{math.Inf(-1), math.Inf(1)}

// span is a Starlark number that is known only to lie within bounds, or not known at all.
// Rounding never reverses an order, so arithmetic on the ends encloses every float result.
type span struct {
	e *evaluation
	bounds
	// ratios names those that it was computed from.
	ratios []string
	// unknown survives all arithmetic, so that not even abs(missing) >= 0 holds.
	unknown bool
}

func isSpan(value starlark.Value) bool {
	_, ok := value.(span)
	return ok
}

func (e *evaluation) asSpan(value starlark.Value) (span, bool) {
	if s, ok := value.(span); ok {
		return s, true
	}
	x, ok := starlark.AsFloat(value)
	return span{e: e, bounds: bounds{x, x}}, ok
}

// value returns a plain float once the span has narrowed to one.
func (s span) value() starlark.Value {
	if !s.unknown && s.low == s.high {
		return starlark.Float(s.low)
	}
	return s
}

// with returns the span of a result that was computed from s and other.
func (s span) with(other span, result bounds) span {
	if math.IsNaN(result.low) || math.IsNaN(result.high) {
		result = everything
	}
	return span{e: s.e, bounds: result, ratios: lists.Union(s.ratios, other.ratios...), unknown: s.unknown || other.unknown}
}

func (span) Type() string { return "float" }
func (span) Freeze()      {}

func (span) Hash() (uint32, error) { return 0, errors.New("an uncertain number cannot be a key") }

func (s span) String() string {
	s.e.opaque = true
	return "?"
}

func (s span) Truth() starlark.Bool { return s.compare(syntax.NEQ, span{}) }

func (s span) Unary(op syntax.Token) (starlark.Value, error) {
	switch op {
	case syntax.PLUS:
		return s, nil
	case syntax.MINUS:
		s.bounds = bounds{-s.high, -s.low}
		return s, nil
	}
	return nil, nil // Starlark reports the unknown operator
}

func (s span) Binary(op syntax.Token, operand starlark.Value, side starlark.Side) (starlark.Value, error) {
	x := s
	y, ok := s.e.asSpan(operand)
	if !ok {
		return nil, nil // Starlark reports the mismatch
	}
	if side == starlark.Right {
		x, y = y, x
	}
	var result bounds
	switch op {
	case syntax.PLUS:
		result = bounds{x.low + y.low, x.high + y.high}
	case syntax.MINUS:
		result = bounds{x.low - y.high, x.high - y.low}
	case syntax.STAR:
		result = enclose(x.low*y.low, x.low*y.high, x.high*y.low, x.high*y.high)
	case syntax.SLASH, syntax.SLASHSLASH, syntax.PERCENT:
		if y.low <= 0 && y.high >= 0 && !y.unknown {
			return nil, errors.New("division by zero")
		}
		result = x.divide(op, y.bounds)
	default:
		return nil, nil
	}
	return x.with(y, result).value(), nil
}

func (b bounds) divide(op syntax.Token, by bounds) bounds {
	quotient := enclose(b.low/by.low, b.low/by.high, b.high/by.low, b.high/by.high)
	switch op {
	case syntax.SLASH:
		return quotient
	case syntax.SLASHSLASH:
		return bounds{math.Floor(quotient.low), math.Floor(quotient.high)}
	}
	if by.low == by.high && by.low > 0 && b.low >= 0 && math.Floor(quotient.low) == math.Floor(quotient.high) {
		if low, high := math.Mod(b.low, by.low), math.Mod(b.high, by.low); low <= high {
			return bounds{low, high}
		}
	}
	return bounds{min(by.low, 0), max(by.high, 0)}
}

func enclose(a, b, c, d float64) bounds { return bounds{min(a, b, c, d), max(a, b, c, d)} }

// compare answers for the whole of both spans if it can, and otherwise guesses.
func (s span) compare(op syntax.Token, other span) starlark.Bool {
	if s.unknown || other.unknown {
		return s.e.guess(nil)
	}
	below, above := s.high < other.low, s.low > other.high
	var always, never bool
	switch op {
	case syntax.LT:
		always, never = below, s.low >= other.high
	case syntax.LE:
		always, never = s.high <= other.low, above
	case syntax.GT:
		always, never = above, s.high <= other.low
	case syntax.GE:
		always, never = s.low >= other.high, below
	case syntax.EQL:
		never = below || above
	case syntax.NEQ:
		always = below || above
	}
	if always || never {
		return starlark.Bool(always)
	}
	return s.e.guess(lists.Union(s.ratios, other.ratios...))
}

// comparison stands in for every comparison operator, which is its first argument.
func (e *evaluation) comparison(a arguments) (starlark.Value, error) {
	code, err := starlark.AsInt32(a.positional[0])
	if err != nil {
		return nil, err
	}
	op, x, y := syntax.Token(code), a.positional[1], a.positional[2]
	if op == syntax.IN || op == syntax.NOT_IN {
		found, err := e.contains(y, x)
		return starlark.Bool(bool(found) == (op == syntax.IN)), err
	}
	return e.compare(op, x, y)
}

func (e *evaluation) compare(op syntax.Token, x, y starlark.Value) (starlark.Bool, error) {
	if op == syntax.EQL || op == syntax.NEQ {
		x, y = spelled(x, y), spelled(y, x)
	}
	if isNaN(x) || isNaN(y) {
		return false, errors.New("a comparison with NaN has no answer") // Starlark would rank it above all
	}
	if holdsSpan(x, starlark.CompareLimit) || holdsSpan(y, starlark.CompareLimit) {
		left, leftIsNumber := e.asSpan(x)
		right, rightIsNumber := e.asSpan(y)
		if leftIsNumber && rightIsNumber {
			return left.compare(op, right), nil
		}
		return e.guess(nil), nil
	}
	holds, err := starlark.Compare(op, x, y)
	return starlark.Bool(holds), err
}

func (e *evaluation) contains(collection, value starlark.Value) (starlark.Bool, error) {
	members, ok := elements(collection)
	if !ok {
		if isSpan(value) || isSpan(collection) {
			return e.guess(nil), nil
		}
		found, err := starlark.Binary(syntax.IN, value, collection)
		return found == starlark.True, err
	}
	for _, member := range members {
		if equal, err := e.compare(syntax.EQL, value, member); equal || err != nil {
			return equal, err
		}
	}
	return false, nil
}

// spelled reads text as a label when it is compared with a number. Otherwise a `when`
// of k == "16" would quietly switch its gate off.
func spelled(value, other starlark.Value) starlark.Value {
	text, isText := value.(starlark.String)
	if _, isNumber := starlark.AsFloat(other); isText && isNumber {
		return Label(string(text)).value
	}
	return value
}

func isNaN(value starlark.Value) bool {
	x, ok := value.(starlark.Float)
	return ok && math.IsNaN(float64(x))
}

// holdsSpan reports whether value is a span or has one inside, down to a depth.
func holdsSpan(value starlark.Value, depth int) bool {
	members, _ := elements(value)
	if dict, ok := value.(*starlark.Dict); ok {
		for _, member := range dict.Entries() {
			members = append(members, member)
		}
	}
	for _, member := range members {
		if depth > 0 && holdsSpan(member, depth-1) {
			return true
		}
	}
	return isSpan(value)
}
