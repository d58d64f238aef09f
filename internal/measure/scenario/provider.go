package scenario

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"loadcell/internal/sim/gated"

	"go.starlark.net/starlark"
)

var errNoProvider = errors.New("this experiment has no provider; put {provider} in the variant's serve command")

func providerURL(c *call, args arguments) (starlark.Value, error) {
	if c.env.Provider == nil {
		return nil, errNoProvider
	}
	return starlark.String(c.env.Provider.URL), args.unpack()
}

func holdReply(c *call, args arguments) (starlark.Value, error) {
	var key string
	if err := args.unpack("key?", &key); err != nil {
		return nil, err
	}
	if c.env.Provider == nil {
		return nil, errNoProvider
	}
	gate, err := c.env.Provider.Hold(key)
	if err != nil {
		return nil, err
	}
	c.started = append(c.started, gate.Drop)
	return &object{"reply", map[string]attribute{
		"key":       constant(starlark.String(gate.Key)),
		"connected": func() (starlark.Value, error) { return starlark.Bool(gate.State().Connected), nil },
		"cut":       func() (starlark.Value, error) { return starlark.Bool(gate.State().Cut), nil },
		"send":      method("reply.send", func(c *call, args arguments) (starlark.Value, error) { return sendText(gate, c, args) }),
		"wait":      bareMethod("reply.wait", func(c *call) (starlark.Value, error) { return starlark.None, gate.Wait(c.ctx) }),
		"release":   timedAction("reply.release", gate.Release),
		"drop":      timedAction("reply.drop", gate.Drop),
	}}, nil
}

// timedAction makes a method that returns when it acted.
func timedAction(name string, act func()) attribute {
	return bareMethod(name, func(c *call) (starlark.Value, error) {
		at := time.Now()
		act()
		return c.clock(at), nil
	})
}

func sendText(gate *gated.Gate, c *call, args arguments) (starlark.Value, error) {
	var text, reasoning string
	var size int
	if err := args.unpack("text?", &text, "reasoning?", &reasoning, "chunk_bytes?", &size); err != nil {
		return nil, err
	}
	if size < 0 {
		return nil, fmt.Errorf("chunk_bytes is %d; give a positive size, or leave it out for one chunk", size)
	}
	var chunks []gated.Chunk
	for _, piece := range split(reasoning, size) {
		chunks = append(chunks, gated.Chunk{Reasoning: piece})
	}
	for _, piece := range split(text, size) {
		chunks = append(chunks, gated.Chunk{Text: piece})
	}
	return c.clock(time.Now()), gate.Send(chunks...)
}

// split cuts text between characters into pieces of at most size bytes, or of
// one character where that is longer. A size of zero keeps it whole.
func split(text string, size int) (pieces []string) {
	start := 0
	for at, character := range text {
		if size > 0 && at > start && at+utf8.RuneLen(character)-start > size {
			pieces = append(pieces, text[start:at])
			start = at
		}
	}
	if text != "" {
		pieces = append(pieces, text[start:])
	}
	return pieces
}
