package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// readMooncake reads a trace whose first row has been taken from the stream.
func (f *File) readMooncake(stream *jsonStream, raw json.RawMessage) error {
	var trace schedule
	for {
		arrival, err := mooncakeRow(raw, stream.line, &trace.passed)
		if err == nil {
			err = trace.add(arrival, stream.line)
		}
		if err != nil {
			return stream.fault(err)
		}
		if raw, err = stream.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	err := trace.finish(stream.src)
	f.Format, f.Trace, f.Notes = FormatMooncake, trace.arrivals, trace.passed.notes()
	return err
}

func mooncakeRow(raw json.RawMessage, line int, passed *tally) (a Arrival, err error) {
	o, err := parseObject(raw, "a row")
	if err != nil {
		return a, err
	}
	var values [3]json.RawMessage
	for i, name := range [...]string{"timestamp", "input_length", "output_length"} {
		if _, values[i] = o.take(name); values[i] == nil {
			return a, fmt.Errorf("%q is missing; each row of a Mooncake trace needs timestamp (ms), input_length and output_length", name)
		}
	}
	if a.At, err = elapsed(numberText(values[0]), "ms", "timestamp"); err != nil {
		return a, err
	}
	if a.InputTokens, err = parseTokens(values[1], "input_length"); err != nil {
		return a, err
	}
	if a.OutputTokens, err = parseTokens(values[2], "output_length"); err != nil {
		return a, err
	}
	if _, ids := o.take("hash_ids"); ids != nil {
		if a.Blocks, err = parseBlocks(ids); err != nil {
			return a, err
		}
	}
	if whole := a.InputTokens / BlockTokens; len(a.Blocks) > whole+1 {
		return a, fmt.Errorf("%d hash_ids are too many for %d tokens; Mooncake has one for every %d tokens, so convert a trace with another block size", len(a.Blocks), a.InputTokens, BlockTokens)
	} else if len(a.Blocks) > 0 && len(a.Blocks) < whole {
		passed.add(fewBlocks, line)
	}
	o.ignoreRest(passed)
	return a, nil
}

func parseBlocks(raw json.RawMessage) ([]int64, error) {
	var ids []int64
	// A null would be decoded as 0, and so share a prefix that it does not have.
	if json.Unmarshal(raw, &ids) != nil || slices.Contains(raw, 'n') {
		return nil, fmt.Errorf("hash_ids must be an array of whole numbers of 64 bits, not %.40q", raw)
	}
	return slices.Clone(ids), nil // without the spare room that decoding left
}
