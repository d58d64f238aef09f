package dataset

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"loadcell/internal/kit/quantity"
)

// noLength is the output of a row that does not say.
const noLength = -1

// traceRow is a row as its file has it. Times count from any one origin.
type traceRow struct {
	at                  time.Duration
	input, output, line int
	ids                 []int64
}

// schedule gathers a trace's rows.
type schedule struct {
	// batches become arrivals at the end: one slice that grew would leave several times its size behind.
	batches  [][]Arrival
	arrivals []Arrival
	blocks   Blocks
	rows     int
	latest   time.Duration
	passed   tally
}

func (s *schedule) add(row traceRow) error {
	const batchRows = 4096
	s.rows++
	switch {
	case s.rows > MaxTraceRows || len(s.blocks.packed) > maxBlockBytes:
		return fmt.Errorf("a trace may have %d rows and %d MiB of hash_ids at most; cut out the period to replay", MaxTraceRows, maxBlockBytes>>20)
	case row.output == 0:
		s.passed.add(noResponse, row.line)
		return nil
	case row.input == 0:
		s.passed.add(noInput, row.line)
		return nil
	case row.at < s.latest:
		s.passed.add(outOfOrder, row.line)
	}
	s.latest = row.at
	if len(s.batches) == 0 || len(s.batches[len(s.batches)-1]) == batchRows {
		s.batches = append(s.batches, make([]Arrival, 0, batchRows))
	}
	batch := &s.batches[len(s.batches)-1]
	arrival := Arrival{At: row.at, InputTokens: int32(row.input), OutputTokens: int32(max(row.output, 0)), Line: int32(row.line)}
	*batch = append(*batch, s.blocks.Add(arrival, row.ids...))
	return nil
}

// finish sorts the arrivals and counts their times from the first.
func (s *schedule) finish(src *source) error {
	s.arrivals = slices.Concat(s.batches...)
	s.batches = nil
	if len(s.arrivals) == 0 {
		return src.at(1, nothingUsable("requests", s.passed.notes()))
	}
	// The places of the rows' ids are in the file's order.
	slices.SortFunc(s.arrivals, func(a, b Arrival) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.blocks, b.blocks)) })
	first := s.arrivals[0].At
	for i := range s.arrivals {
		s.arrivals[i].At -= first
	}
	return nil
}

func (f *File) setTrace(s *schedule) {
	f.Trace = s.arrivals
	f.Blocks = s.blocks
	f.Notes = s.passed.notes()
}

func tokenCount(value float64, name string) (int, error) {
	if value < 0 || value > quantity.MaxTokens || value != math.Trunc(value) {
		return 0, fmt.Errorf("%s must be a whole number of tokens from 0 to %d, not %s", name, quantity.MaxTokens, strconv.FormatFloat(value, 'g', 15, 64))
	}
	return int(value), nil
}

// elapsed reads a count of the unit "s" or "ms". Its digits are kept exactly,
// as a float's product would not keep those of a time since 1970.
func elapsed(text, unit, name string) (time.Duration, error) {
	if strings.ContainsAny(text, "eE") {
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			text = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	at, err := time.ParseDuration(text + unit)
	if err != nil || at < 0 || strings.ContainsFunc(text, unicode.IsLetter) {
		return 0, fmt.Errorf("%s must be a time in %s, from 0 up to 292 years, not %.40q", name, unit, text)
	}
	return at, nil
}

// The tokens that a hash id stands for in each format's published traces.
const mooncakeBlockTokens, bailianBlockTokens = 512, 16

// maxBlockBytes limits the memory of a trace's hash ids.
const maxBlockBytes = 1 << 30

// Blocks holds a trace's hash ids. Each names a block of a prompt, so equal leading ids are a shared prefix.
type Blocks struct {
	// Tokens is the length of a block.
	Tokens int
	// packed has each row's count of ids, and then its runs of consecutive ids: the first, and how many.
	packed []byte
}

// Add returns the row with those ids.
func (b *Blocks) Add(a Arrival, ids ...int64) Arrival {
	a.blocks = uint32(len(b.packed)) + 1
	b.packed = binary.AppendUvarint(b.packed, uint64(len(ids)))
	for len(ids) > 0 {
		run := 1
		for run < len(ids) && ids[run] == ids[run-1]+1 {
			run++
		}
		b.packed = binary.AppendUvarint(binary.AppendUvarint(b.packed, uint64(ids[0])), uint64(run))
		ids = ids[run:]
	}
	return a
}

func (b *Blocks) count(a Arrival) int {
	if a.blocks == 0 {
		return 0
	}
	count, _ := binary.Uvarint(b.packed[a.blocks-1:])
	return int(count)
}

// Of returns the ids of one of the trace's rows.
func (b *Blocks) Of(a Arrival) (ids []int64) {
	if a.blocks == 0 {
		return nil
	}
	rest := b.packed[a.blocks-1:]
	next := func() int64 {
		value, size := binary.Uvarint(rest)
		rest = rest[size:]
		return int64(value)
	}
	for count := int(next()); len(ids) < count; {
		first := next()
		for i := range next() {
			ids = append(ids, first+i)
		}
	}
	return ids
}

// findBlockSize finds the size that gives each row its number of ids, with or
// without one for a last block that is not full. Of several, it takes the
// format's usual one, or else a power of two.
func (s *schedule) findBlockSize(src *source, usual int) error {
	// The sizes from least to most fit every row, and from covering up they leave no token without an id.
	least, covering, most := 1, 1, math.MaxInt32
	var densest Arrival
	for _, a := range s.arrivals {
		ids, tokens := s.blocks.count(a), int(a.InputTokens)
		if ids > 0 {
			least = max(least, tokens/(ids+1)+1)
			covering = max(covering, (tokens+ids-1)/ids)
		}
		if ids > 1 && (tokens-1)/(ids-1) < most {
			most = (tokens - 1) / (ids - 1)
			densest = a
		}
	}
	size := powerOfTwoUpTo(min(most, 2*covering-1))
	switch {
	case least > most: // some rows have ids for only a part of their prompt
		size = min(usual, powerOfTwoUpTo(most+1))
	case least <= usual && usual <= most, most == math.MaxInt32:
		size = usual
	case size < least:
		size = min(covering, most)
	}
	s.blocks.Tokens = size
	var fitting, partial int
	for _, a := range s.arrivals {
		if ids := s.blocks.count(a); ids > 0 && ids < int(a.InputTokens)/size {
			s.passed.add(fewBlocks, int(a.Line))
			partial++
		} else if ids > 0 {
			fitting++
		}
	}
	if most == 0 || size != usual && partial >= fitting {
		return src.at(int(densest.Line), fmt.Errorf("%d hash_ids are too many for %d tokens; every id in a trace must stand for the same number of tokens", s.blocks.count(densest), densest.InputTokens))
	}
	return nil
}

func powerOfTwoUpTo(n int) int { return 1 << max(bits.Len(uint(n))-1, 0) }
