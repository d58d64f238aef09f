package target

import (
	"testing"
	"time"

	"loadcell/internal/measure/api/modellist"
	"loadcell/internal/record"
)

func TestOnlyAStartingServerIsWaitedFor(t *testing.T) {
	empty, listed := modellist.List{Status: 200}, modellist.List{Status: 200, Names: []string{"m"}}
	other, none := modellist.List{Status: 200, Names: []string{"x"}}, modellist.List{Status: 404}
	for _, c := range []struct {
		status         int
		message        string
		models         modellist.List
		atFirst, later bool
	}{
		{400, "missing field", empty, true, true},
		{404, "Model not found", listed, true, true},
		{404, "Model not found", none, true, true},
		{503, "no workers", listed, true, true},
		{500, "oops", listed, true, false},
		{404, "Not Found", listed, true, false},
		{404, "Not Found", none, false, false},
		{404, "The model `m` does not exist", other, false, false},
		{401, "no key", empty, false, false},
		{400, "maximum context length is 8", listed, false, false},
	} {
		try := ColdTry{Server: record.Server{Model: "m"}, models: c.models, Request: &record.Request{
			ErrorKind: record.Some(record.ErrHTTPStatus), Status: record.Some(c.status), Error: record.Some(c.message),
		}}
		if try.isStarting(0) != c.atFirst || try.isStarting(time.Minute) != c.later {
			t.Errorf("%+v", c)
		}
	}
}
