package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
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

// parseBlocks takes ids as data frames write them too: 7.0 or "7".
func parseBlocks(raw json.RawMessage) ([]int64, error) {
	var numbers []json.Number
	err := json.Unmarshal(raw, &numbers)
	ids := make([]int64, len(numbers))
	for i := 0; i < len(ids) && err == nil; i++ {
		ids[i], err = strconv.ParseInt(strings.TrimSuffix(numbers[i].String(), ".0"), 10, 64)
	}
	if err != nil {
		return nil, fmt.Errorf("hash_ids must be an array of whole numbers that fit 64 bits with a sign, not %.40q", raw)
	}
	return ids, nil
}
