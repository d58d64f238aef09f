package session

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

const (
	// mostNesting is how deep sub-agents may start others.
	mostNesting = 16
	// longestS bounds every time, so that a session's sums fit a Duration.
	longestS = 366 * 24 * 3600
)

// Oddity is something in a request that is mended or passed over.
type Oddity int

// The oddities.
const (
	// NoInput is left out, and NoOutput asks for one token.
	NoInput Oddity = iota
	NoOutput
	// FewBlocks has ids for only a part of its prompt, and ManyBlocks for more than all of it.
	FewBlocks
	ManyBlocks
	// OutOfOrder had ended before the one ahead of it in its list began.
	OutOfOrder
	// GlobalIDs has ids that are meant to be shared with other sessions.
	GlobalIDs
)

// entry is a request or a sub-agent, as the file has it.
type entry struct {
	at, took, think, input, output record.Number
	last                           Block
	blocks                         int
	isAgent, inBackground          bool
	entries                        []entry
}

// branch is an id that follows a block.
type branch struct {
	from Block
	id   int64
}

// reader numbers a session's blocks as it meets them. Most follow the one before, so only the others need a map.
type reader struct {
	Session
	ids      []int64
	branches map[branch]Block
	odd      func(Oddity)
}

// Read takes a session in the JSON of kv-cache-tester or of AgentX, which must be valid. An error names its place in it.
func Read(text []byte, odd func(Oddity)) (*Session, error) {
	r := &reader{branches: map[branch]Block{}, odd: odd}
	var entries []entry
	var size record.Number
	var isGlobal bool
	err := members(jx.DecodeBytes(text), "a session", func(d *jx.Decoder, key string) (err error) {
		switch key {
		case "id":
			raw, _ := d.Raw()
			r.Name = strings.Trim(string(raw), "\" \t\r\n")
		case "hash_id_scope":
			isGlobal = word(d) == "global"
		case "block_size":
			size, err = tokens(d, key)
		case "requests":
			entries, err = r.entries(d, 0)
		default:
			err = d.Skip()
		}
		return err
	})
	switch r.BlockTokens = int(size.Value); {
	case err != nil:
		return nil, err
	case r.BlockTokens == 0 && len(r.ids) > 0:
		return nil, errors.New(`"block_size" is missing or 0; it says how many tokens each of the hash_ids stands for`)
	}
	r.addAgent(entries, []Wait{{After: start}}, 0)
	if len(r.Steps) == 0 {
		return nil, errors.New(`the session has no "requests" to send`)
	}
	length := 0.0
	for i, step := range r.Steps {
		if isGlobal {
			odd(GlobalIDs)
		}
		for _, w := range step.Waits {
			length += w.For.Seconds() + step.took.Seconds()
			if w.After != start {
				r.Steps[w.After].followers = append(r.Steps[w.After].followers, i)
			}
		}
	}
	if length > 100*longestS {
		return nil, errors.New("the session's times add up to over a century; they must be in seconds")
	}
	return new(r.Session), nil
}

// members visits those of an object that are not null, and keeps visit's error as it is.
func members(d *jx.Decoder, what string, visit func(d *jx.Decoder, key string) error) (fault error) {
	if d.Next() != jx.Object {
		return mustBe(d, what, "a JSON object")
	}
	err := d.Obj(func(d *jx.Decoder, key string) error {
		if d.Next() == jx.Null {
			return d.Skip()
		}
		fault = visit(d, strings.ToLower(strings.TrimSpace(key)))
		return fault
	})
	return cmp.Or(fault, err)
}

func mustBe(d *jx.Decoder, what, kind string) error {
	raw, _ := d.Raw()
	return fmt.Errorf("%s must be %s, not %.40q", what, kind, bytes.TrimSpace(raw))
}

// placedError is a fault in an entry.
type placedError struct {
	place string
	cause error
}

func (e *placedError) Error() string { return e.place + ": " + e.cause.Error() }

func (r *reader) entries(d *jx.Decoder, nesting int) (all []entry, err error) {
	switch {
	case d.Next() != jx.Array:
		return nil, mustBe(d, `"requests"`, "an array")
	case nesting > mostNesting:
		return nil, fmt.Errorf("sub-agents are nested over %d deep", mostNesting)
	}
	each, err := d.ArrIter()
	for err == nil && each.Next() {
		var e entry
		if e, err = r.entry(d, nesting); err == nil {
			all = append(all, e)
			continue
		}
		place := fmt.Sprintf("requests[%d]", len(all))
		if inner, ok := errors.AsType[*placedError](err); ok {
			return nil, &placedError{place + "." + inner.place, inner.cause}
		}
		return nil, &placedError{place, err}
	}
	return all, cmp.Or(err, each.Err())
}

func (r *reader) entry(d *jx.Decoder, nesting int) (entry, error) {
	e := entry{last: noBlock}
	err := members(d, "a request", func(d *jx.Decoder, key string) (err error) {
		switch key {
		case "t":
			e.at, err = seconds(d, key)
		case "api_time":
			e.took, err = seconds(d, key)
		case "think_time":
			e.think, err = seconds(d, key)
		case "in", "input_length":
			e.input, err = tokens(d, key)
		case "out", "output_length":
			e.output, err = tokens(d, key)
		case "hash_ids":
			err = r.readBlocks(d, &e)
		case "type":
			e.isAgent = word(d) == "subagent"
		case "status":
			e.inBackground = word(d) == "async_launched"
		case "requests":
			e.entries, err = r.entries(d, nesting+1)
		default:
			err = d.Skip()
		}
		return err
	})
	if e.isAgent = e.isAgent || len(e.entries) > 0; err == nil && !e.isAgent && (!e.input.Known || !e.output.Known) {
		err = errors.New(`a request needs "in" and "out", the lengths of its prompt and its reply`)
	}
	return e, err
}

// word returns a value as it is written, in quotes or not.
func word(d *jx.Decoder) string {
	raw, _ := d.Raw() // the text is valid
	return strings.ToLower(strings.Trim(string(raw), "\" \t\r\n"))
}

func seconds(d *jx.Decoder, key string) (record.Number, error) {
	text := word(d)
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value >= 0 && value <= longestS) {
		return record.Number{}, fmt.Errorf("%q must be a number of seconds, from 0 up to a year, not %.40q", key, text)
	}
	return record.Some(value), nil
}

func tokens(d *jx.Decoder, key string) (record.Number, error) {
	text := word(d)
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || value < 0 || value > quantity.MaxTokens || value != math.Trunc(value) {
		return record.Number{}, fmt.Errorf("%q must be a whole number of tokens from 0 to %d, not %.40q", key, quantity.MaxTokens, text)
	}
	return record.Some(value), nil
}

// readBlocks takes ids as data frames write them too: 7.0 or "7".
func (r *reader) readBlocks(d *jx.Decoder, e *entry) error {
	if d.Next() != jx.Array {
		return mustBe(d, `"hash_ids"`, "an array")
	}
	each, err := d.ArrIter()
	for err == nil && each.Next() {
		raw, _ := d.Raw()
		id, err := strconv.ParseInt(string(raw), 10, 64)
		if err != nil {
			id, err = strconv.ParseInt(strings.TrimSuffix(strings.Trim(string(raw), "\" \t\r\n"), ".0"), 10, 64)
		}
		if err != nil {
			return fmt.Errorf("hash_ids[%d] must be a whole number that fits 64 bits with a sign, not %.40q", e.blocks, bytes.TrimSpace(raw))
		}
		e.last = r.blockAfter(e.last, id)
		e.blocks++
	}
	return cmp.Or(err, each.Err())
}

func (r *reader) blockAfter(from Block, id int64) Block {
	if next := from + 1; int(next) < len(r.ids) && r.before[next] == from && r.ids[next] == id {
		return next
	}
	block, known := r.branches[branch{from, id}]
	if known {
		return block
	}
	if block = Block(len(r.ids)); block != from+1 {
		r.branches[branch{from, id}] = block
	}
	r.ids = append(r.ids, id)
	r.before = append(r.before, from)
	return block
}
