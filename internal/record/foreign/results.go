package foreign

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/kit/textfile"
	"loadcell/internal/record"
)

// maxSeconds is more than any trial lasts, so a time past it is in another unit, or damaged.
const maxSeconds = 365 * 24 * 3600

func textIfAny(text string) record.Maybe[string] {
	return record.Maybe[string]{Value: text, Known: text != ""}
}

var (
	// traceback matches Python's, and the exception at its end.
	traceback = regexp.MustCompile(`(?s)^Traceback \(most recent call last\):.*\n [^\n]*\n(\S.*?)\s*$`)
	// httpFailure matches a status as vLLM's Rust client, inference-perf and GuideLLM word it.
	httpFailure = regexp.MustCompile(`^(?:HTTP (?:Error )?|HTTPStatusError\("\w+ error ')([45]\d\d)\b`)
)

// setError takes a tool's own words for a failure, if there are any.
func setError(r *record.Request, text string) {
	r.Error = textIfAny(traceback.ReplaceAllString(text, "$1"))
	if match := httpFailure.FindStringSubmatch(text); match != nil {
		status, _ := strconv.Atoi(match[1]) // three digits
		r.Status = record.Some(status)
		r.ErrorKind = record.Some(record.ErrHTTPStatus)
	}
}

// label is a name that a file may write as a number, or leave out with null or false.
type label string

func (l *label) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil && string(data) != "false" {
		text = strings.TrimSuffix(string(data), ".0")
	}
	*l = label(strings.TrimSpace(text))
	return nil
}

func nameOf(parts ...label) string {
	var words []string
	for _, part := range parts {
		if part != "" {
			words = append(words, string(part))
		}
	}
	return cmp.Or(strings.Join(words, "/"), record.DefaultName)
}

func wholeOf(n record.Number) record.Count { return record.Count{Value: int(n.Value), Known: n.Known} }

func numberOf(n record.Count) record.Number { return record.NumberIf(n.Known, float64(n.Value)) }

// wholeMicroseconds rounds a window's start down. Scoring would round it to the nearest, and so move a request at either edge across it.
func wholeMicroseconds(seconds float64) float64 { return math.Floor(seconds*1e6) / 1e6 }

// shifted moves a time that may be missing.
func shifted(at record.Number, by float64) record.Number {
	return record.NumberIf(at.Known, at.Value+by)
}

// shift moves all of a request's times.
func shift(r *record.Request, by float64) {
	r.AdmittedS, r.CompletedS = r.AdmittedS+by, r.CompletedS+by
	for _, at := range []*record.Number{&r.ScheduledS, &r.FirstTokenS, &r.FirstAnswerS, &r.LastTokenS} {
		*at = shifted(*at, by)
	}
}

// checkOrder refuses times that cannot be one request's.
func checkOrder(r *record.Request) error {
	first := r.FirstTokenS.Or(r.AdmittedS)
	last := r.LastTokenS.Or(first)
	switch {
	case first < r.AdmittedS || last < first || r.CompletedS < last:
		return errors.New("its times are not in the order sent, first token, last token, end")
	case r.CompletedS-r.AdmittedS > maxSeconds:
		return errors.New("it lasts over a year; check the unit of its times")
	}
	return nil
}

// setTokens takes counts that a data frame may have written as 64.0.
func setTokens(r *record.Request, input, cached, output record.Number) error {
	for _, n := range []float64{input.Value, cached.Value, output.Value} {
		if n < 0 || n > math.MaxInt32 || n != math.Trunc(n) {
			return fmt.Errorf("a count of tokens must be a whole number, zero or more, not %g", n)
		}
	}
	r.InputTokens, r.ActualOutputTokens = wholeOf(input), wholeOf(output)
	r.CachedTokens = wholeOf(cached)
	return nil
}

// setGaps takes the times between chunks, in units of unitS seconds, and
// returns their sum in seconds. If one is missing, all are.
func setGaps(r *record.Request, gaps []record.Number, unitS float64) (sum record.Number, err error) {
	if gaps == nil || slices.Contains(gaps, record.Number{}) {
		return sum, nil
	}
	r.ChunkGapsUS, sum.Known = make([]uint32, len(gaps)), true
	for i, gap := range gaps {
		seconds := gap.Value * unitS
		if seconds < 0 || seconds*1e6 > math.MaxUint32 {
			return sum, fmt.Errorf("a gap between chunks cannot be %g s", seconds)
		}
		r.ChunkGapsUS[i], sum.Value = uint32(math.Round(seconds*1e6)), sum.Value+seconds
	}
	return sum, nil
}

// numberRequests puts requests in the order of sending, and numbers them.
func numberRequests(requests []record.Request) {
	slices.SortStableFunc(requests, func(a, b record.Request) int { return cmp.Compare(a.AdmittedS, b.AdmittedS) })
	for i := range requests {
		requests[i].Index, requests[i].ID = i, cmp.Or(requests[i].ID, fmt.Sprintf("request-%d", i))
	}
}

// noneStreamed reports whether there were replies, and none had a first token.
func noneStreamed(requests []record.Request) bool {
	return slices.ContainsFunc(requests, func(r record.Request) bool { return r.Success }) &&
		!slices.ContainsFunc(requests, func(r record.Request) bool { return r.FirstTokenS.Known })
}

// numberRounds counts the repeats of each cell as its rounds.
func (im *Imported) numberRounds() {
	rounds := map[[2]string]int{}
	for i := range im.Trials {
		t := &im.Trials[i]
		cell := [2]string{t.Variant, t.Workload}
		t.Round, rounds[cell] = rounds[cell], rounds[cell]+1
	}
}

// nameCells gives the default name to a lone variant and a lone workload, so
// that they compare with any other run's, and counts repeats as rounds.
func (im *Imported) nameCells() {
	variants, workloads := map[string]bool{}, map[string]bool{}
	for _, t := range im.Trials {
		variants[t.Variant], workloads[t.Workload] = true, true
	}
	for i := range im.Trials {
		t := &im.Trials[i]
		if len(variants) == 1 {
			t.Variant = record.DefaultName
		}
		if len(workloads) == 1 {
			t.Workload = record.DefaultName
		}
	}
	im.numberRounds()
	if len(variants) > 1 {
		im.Experiment = &record.Plan{Baseline: im.Trials[0].Variant, NotInterleaved: true}
	}
}

// maxResultBytes bounds a file that is read whole. Results hold every reply's text.
const maxResultBytes = 2<<30 - 1<<20

// eachPythonValue visits the JSON values that follow one another in a file,
// on one line each or on many, or the items of its one list. An error gets the file and line.
func eachPythonValue[T any](path string, visit func(*T) error) error {
	data, err := textfile.Read(path, maxResultBytes)
	if err != nil {
		return err
	}
	data = textfile.StrictJSON(data)
	at := func(offset int64, err error) error {
		return fmt.Errorf("%s:%d: %w", path, 1+bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n")), err)
	}
	values := json.NewDecoder(bytes.NewReader(data))
	inList := bytes.HasPrefix(bytes.TrimSpace(data), []byte("["))
	if inList {
		_, _ = values.Token() // the bracket
	}
	for {
		var raw json.RawMessage
		var value T
		rest := bytes.TrimLeft(data[values.InputOffset():], ", \t\r\n")
		start := int64(len(data) - len(rest))
		if (inList && string(bytes.TrimSpace(rest)) == "]") || (!inList && len(rest) == 0) {
			return nil
		}
		if err := values.Decode(&raw); err != nil {
			// A Decoder's own offsets leave out the space between values.
			if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(rest, &raw)); ok {
				start += max(syntax.Offset-1, 0)
			}
			return at(start, fmt.Errorf("%w (%w); the file may be cut off", textfile.ErrBrokenJSON, err))
		}
		if err := textfile.DecodeJSON(raw, &value); err != nil {
			return at(start, err)
		}
		if err := visit(&value); err != nil {
			return at(start, err)
		}
	}
}
