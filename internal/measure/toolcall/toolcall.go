// Package toolcall holds a reply's tool calls to the tools that its request offered.
package toolcall

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"loadcell/internal/kit/lists"
	"loadcell/internal/measure/wire"
	"loadcell/internal/record"
)

// Checker checks one reply at a time, so that it never takes more than a core. The zero value is ready to use.
type Checker struct {
	// Instead, when set, are the tools that every request really had.
	Instead json.RawMessage

	mu sync.Mutex
	// schemas goes by a schema's text.
	schemas map[string]compiled
}

type compiled struct {
	*jsonschema.Schema
	err error
}

// mostSchemas bounds what is kept for a file whose rows all have tools of their own.
const mostSchemas = 256

// tool is a tool as any API declares it.
type tool struct {
	Name        string          `json:"name"`
	Parameters  json.RawMessage `json:"parameters"`
	InputSchema json.RawMessage `json:"input_schema"`
	Function    *tool           `json:"function"`
}

// schemasOf returns each tool's schema by its name. One that has none takes any object.
func schemasOf(offered json.RawMessage) map[string]string {
	var tools []tool
	_ = json.Unmarshal(offered, &tools) // what cannot be read offers nothing
	schemas := map[string]string{}
	for _, t := range tools {
		t = *cmp.Or(t.Function, &t)
		if schema := cmp.Or(string(t.Parameters), string(t.InputSchema), "null"); t.Name != "" && schema == "null" {
			schemas[t.Name] = "true"
		} else if t.Name != "" {
			schemas[t.Name] = schema
		}
	}
	return schemas
}

// cappedEndings are the finish reasons of a reply that ran out of tokens.
var cappedEndings = []string{"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}

// MayHaveCut reports whether a reply without any text ran out of tokens in what may have been a call. Servers send nothing of one before its name.
func (c *Checker) MayHaveCut(offered json.RawMessage, reply *wire.Reply) bool {
	return reply.ErrorKind == record.ErrEmpty && slices.Contains(cappedEndings, reply.FinishReason) && len(offered)+len(c.Instead) > len("null")
}

// Check counts a reply's calls by what is wrong with them. Its request allowed so many tokens.
func (c *Checker) Check(offered json.RawMessage, reply *wire.Reply, allowedTokens int) record.ToolCalls {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Instead != nil {
		offered = c.Instead
	}
	schemas := schemasOf(offered)
	// Some servers end with "tool_calls" even at the cap.
	capped := slices.Contains(cappedEndings, reply.FinishReason) || (allowedTokens > 0 && reply.Usage.Output.Value >= allowedTokens)
	counts := record.ToolCalls{CallsN: len(reply.ToolCalls)}
	for i, call := range reply.ToolCalls {
		count, fault := c.check(&counts, schemas, call, capped && i == len(reply.ToolCalls)-1)
		if count != nil {
			*count++
			counts.CallFault = cmp.Or(counts.CallFault, fault)
		}
	}
	return counts
}

// check returns the count that a faulty call belongs in. Its fault never quotes a value, which may be private.
func (c *Checker) check(counts *record.ToolCalls, schemas map[string]string, call wire.ToolCall, mayBeCut bool) (count *int, fault string) {
	arguments, parses := call.Object()
	text, isOffered := schemas[call.Name]
	switch {
	case mayBeCut && (len(call.Arguments) == 0 || (isOffered && !parses && beganWell(call.Arguments))):
		return &counts.CutCallsN, ""
	case !isOffered:
		return &counts.UnknownCallsN, "a call names a tool that was not offered"
	case !parses:
		return &counts.UnparsedCallsN, "the arguments of " + call.Name + " are not a JSON object"
	}
	schema := c.compile(text)
	if schema.err != nil {
		return &counts.UncheckedCallsN, fmt.Sprintf("the schema of %s cannot be used: %.200s", call.Name, strings.Join(strings.Fields(schema.err.Error()), " "))
	}
	misfit, isMisfit := errors.AsType[*jsonschema.ValidationError](schema.Validate(arguments))
	if !isMisfit {
		return nil, ""
	}
	return &counts.MisfitCallsN, fmt.Sprintf("the arguments of %s break its schema at %.200s", call.Name, ruleBroken(misfit))
}

// beganWell reports whether arguments are an object that lacks only its end, or that a forced length made go on past it.
func beganWell(arguments []byte) bool {
	var object struct{}
	err := json.NewDecoder(bytes.NewReader(arguments)).Decode(&object)
	return bytes.HasPrefix(bytes.TrimSpace(arguments), []byte("{")) && (err == nil || errors.Is(err, io.ErrUnexpectedEOF))
}

// ruleBroken returns the place in the schema of a rule that a value broke, as in "/properties/path/type".
func ruleBroken(err *jsonschema.ValidationError) string {
	if len(err.Causes) == 0 {
		_, place, _ := strings.Cut(err.SchemaURL, "#")
		return place + "/" + strings.Join(err.ErrorKind.KeywordPath(), "/")
	}
	rules := lists.Mapped(err.Causes, ruleBroken)
	return slices.Min(rules) // they come in no fixed order
}

func (c *Checker) compile(text string) compiled {
	if schema, known := c.schemas[text]; known {
		return schema
	}
	if c.schemas == nil || len(c.schemas) == mostSchemas {
		c.schemas = map[string]compiled{}
	}
	const address = "tool:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noLoader{})
	var schema compiled
	document, _ := jsonschema.UnmarshalJSON(strings.NewReader(text)) // it was read as JSON
	if schema.err = compiler.AddResource(address, document); schema.err == nil {
		schema.Schema, schema.err = compiler.Compile(address)
	}
	c.schemas[text] = schema
	return schema
}

// noLoader takes the place of the library's own, which reads files.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("loadcell follows no $ref out of a schema")
}
