package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-faster/jx"

	"loadcell/internal/record"
)

// API is one kind of endpoint: how to ask it, and how to read its events.
type API struct {
	Name string
	// root and path make the endpoint's usual path.
	root, path string
	encode     func(body *bodyWriter, ask Ask)
	// decode reads one event's data into ev.
	decode func(d *jx.Decoder, ev *event) error
}

// apis is in the order in which paths are tried, since one ends in another.
var apis = []*API{chatAPI, completionsAPI}

func findAPI(name string) *API {
	if i := slices.IndexFunc(apis, func(api *API) bool { return api.Name == name }); i >= 0 {
		return apis[i]
	}
	return nil
}

// APINames lists what --api takes.
func APINames() []string {
	var names []string
	for _, api := range apis {
		names = append(names, api.Name)
	}
	return names
}

// The two names of the limit on a reply's length.
const (
	MaxTokens           = "max_tokens"
	MaxCompletionTokens = "max_completion_tokens"
)

// DefaultDialect is what the open-source servers take.
func DefaultDialect(exactOutput bool) record.Dialect {
	return record.Dialect{CapField: MaxTokens, IgnoreEOS: exactOutput, StreamUsage: true, Temperature: true}
}

// Ask is what one request asks for.
type Ask struct {
	Model        string
	Dialect      record.Dialect
	Prompt       string
	OutputTokens int
}

// Body returns the request's JSON.
func (e *Endpoint) Body(ask Ask) []byte {
	body := bodyWriter{extra: e.extra}
	body.json.Grow(len(ask.Prompt) + 256)
	body.json.ObjStart()
	if ask.Model != "" {
		body.field("model", func(w *jx.Encoder) { w.Str(ask.Model) })
	}
	e.API.encode(&body, ask)
	for _, name := range slices.Sorted(maps.Keys(e.extra)) {
		if value := e.extra[name]; string(value) != "null" {
			body.json.Field(name, func(w *jx.Encoder) { w.Raw(value) })
		}
	}
	body.json.ObjEnd()
	return body.json.Bytes()
}

// bodyWriter writes the fields that --extra-body does not replace or remove.
type bodyWriter struct {
	json  jx.Encoder
	extra map[string]json.RawMessage
}

func (b *bodyWriter) field(name string, value func(*jx.Encoder)) {
	if _, replaced := b.extra[name]; !replaced {
		b.json.Field(name, value)
	}
}

func (b *bodyWriter) literal(name, value string) {
	b.field(name, func(w *jx.Encoder) { w.RawStr(value) })
}

// reservedFields would make the records describe another request than the one sent.
var reservedFields = map[string]string{
	"model":             "use --model",
	"messages":          "the workload makes the prompts",
	"prompt":            "the workload makes the prompts",
	"stream":            "replies are always streamed",
	MaxTokens:           "use --output-tokens",
	MaxCompletionTokens: "use --output-tokens",
}

func parseExtraBody(text string) (map[string]json.RawMessage, error) {
	var extra map[string]json.RawMessage
	if text != "" && (json.Unmarshal([]byte(text), &extra) != nil || extra == nil) {
		return nil, errors.New(`--extra-body must be a JSON object, such as '{"top_p": 0.9}'`)
	}
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		if advice, reserved := reservedFields[name]; reserved {
			return nil, fmt.Errorf("--extra-body cannot set %q: %s", name, advice)
		}
	}
	if n, ok := extra["n"]; ok && string(n) != "1" && string(n) != "null" {
		return nil, errors.New(`--extra-body cannot set "n": several replies in one stream have no single token time`)
	}
	return extra, nil
}
