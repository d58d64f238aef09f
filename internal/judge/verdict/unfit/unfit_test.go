package unfit

import (
	"reflect"
	"strings"
	"testing"

	"loadcell/internal/record"
)

func TestARowIsBlamedOnlyIfItWasNeverServed(t *testing.T) {
	var tally Tally
	for _, line := range []int{7, 2, 3, 7} {
		tally.Add(&record.Request{DataLine: line, ErrorKind: record.Some(record.ErrFiltered), Error: record.Some("no")})
	}
	tally.Add(&record.Request{DataLine: 2, Success: true})
	if got, want := tally.Kinds(), []Kind{{N: 3, Lines: []int{3, 7}, Message: "no"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestUnfitRequestsAreNamed(t *testing.T) {
	file := record.Workload{Data: &record.Data{Path: "data/p.jsonl"}}
	for want, got := range map[string]string{
		"refuses data/p.jsonl:3, p.jsonl:9 (bad role)": Kind{Lines: []int{3, 9}, Message: "bad role."}.Describe(file),
		"p.jsonl:5 and 2 more":                         Kind{Lines: []int{1, 2, 3, 4, 5, 6, 7}}.Describe(file),
		"cannot hold turn 3 of data/p.jsonl:4":         Kind{TooLong: true, Turn: 2, Lines: []int{4}}.Describe(file),
		"cannot hold turn 2 of a conversation":         Kind{TooLong: true, Turn: 1}.Describe(record.Workload{}),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}
