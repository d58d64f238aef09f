package api

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/go-faster/jx"

	"loadcell/internal/measure/api/errortext"
	"loadcell/internal/measure/api/walk"
	"loadcell/internal/record"
)

const maxOutputTokens = "max_output_tokens"

var _ = register(&Definition{
	Name: "responses", root: "/v1", path: "/responses", capField: maxOutputTokens,
	Inexact:   "the Responses API has no way to force a reply's length",
	translate: translateForResponses, format: formatForResponses, decode: decodeResponses,
	encode: func(body *bodyWriter, ask Ask) {
		body.messages("input", convertMessages(ask.Messages, responsesItems), ask.Prompt)
		body.capAndSampling(maxOutputTokens, ask)
	},
})

// responsesItem is an item of the input, a part of one, or a tool.
type responsesItem struct {
	Type        string          `json:"type"`
	Role        string          `json:"role,omitempty"`
	Content     content         `json:"content,omitzero"`
	Text        string          `json:"text,omitempty"`
	ImageURL    string          `json:"image_url,omitempty"`
	Detail      string          `json:"detail,omitempty"`
	CallID      string          `json:"call_id,omitempty"`
	Name        string          `json:"name,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
	Output      *string         `json:"output,omitempty"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}

func responsesItems(m message) (items []json.RawMessage) {
	if m.Role == "tool" {
		return []json.RawMessage{marshal(responsesItem{Type: "function_call_output", CallID: m.ToolCallID, Output: new(m.Content.text())})}
	}
	textType, parts := "input_text", content{}
	if m.Role == "assistant" {
		textType = "output_text"
	}
	for _, raw := range m.Content {
		if p := decodeAs[part](raw); p.ImageURL.URL != "" {
			raw = marshal(responsesItem{Type: "input_image", ImageURL: p.ImageURL.URL, Detail: cmp.Or(p.ImageURL.Detail, "auto")})
		} else if p.Type == "text" {
			raw = marshal(part{Type: textType, Text: p.Text})
		}
		parts = append(parts, raw)
	}
	if len(parts) > 0 || len(m.ToolCalls) == 0 {
		items = append(items, marshal(responsesItem{Type: "message", Role: m.Role, Content: parts}))
	}
	for _, call := range m.ToolCalls {
		items = append(items, marshal(responsesItem{Type: "function_call", CallID: call.ID, Name: call.Function.Name, Arguments: string(call.Function.argumentObject())}))
	}
	return items
}

func translateForResponses(given fields) {
	flat := func(f function) json.RawMessage {
		return marshal(responsesItem{Type: "function", Name: f.Name, Description: f.Description, Parameters: f.Parameters})
	}
	convertTools(given, flat)
	if f, ok := functionOf(given["tool_choice"]); ok {
		given["tool_choice"] = flat(f)
	}
}

func decodeResponses(d *jx.Decoder, ev *event) error {
	if ev.whole {
		return ev.readResponse(d)
	}
	// What the other fields mean depends on the type, which may come last.
	var kind []byte
	var payload jx.Raw
	var index record.Count
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "type":
			kind, err = walk.Name(d)
		case "delta", "item", "response", "message", "refusal":
			payload, err = d.Raw()
		case "output_index":
			err = walk.Count(d, &index)
		case "error":
			err = ev.readFailure(d)
		default:
			err = d.Skip()
		}
		return err
	})
	if err != nil {
		return err
	}
	if namesAnError(kind) {
		ev.failure = cmp.Or(ev.failure, errortext.InStream(payload), noMessage)
	}
	if payload == nil {
		return nil
	}
	err = ev.readResponsesPayload(kind, jx.DecodeBytes(payload))
	ev.placeCalls(index)
	return err
}

// readResponsesPayload takes no text from the events that end in ".done", which repeat it.
func (ev *event) readResponsesPayload(kind []byte, d *jx.Decoder) error {
	switch string(kind) {
	case "response.output_text.delta", "response.custom_tool_call_input.delta":
		return ev.readText(d, &ev.answer)
	case "response.function_call_arguments.delta":
		var piece callPiece
		err := walk.String(d, &piece.arguments)
		ev.addCall(piece)
		return err
	case "response.reasoning_text.delta", "response.reasoning.delta":
		return ev.readReasoning(d)
	case "response.reasoning_summary_text.delta":
		return ev.readSummary(d)
	case "response.refusal.delta":
		return walk.String(d, &ev.refusal)
	case "response.refusal.done":
		ev.restatesRefusal = true
		return walk.String(d, &ev.refusal)
	case "response.output_item.added":
		return ev.readCallItem(d, opens)
	case "response.output_item.done":
		return ev.readCallItem(d, restates)
	case "response.created":
		return walk.Field(d, "model", ev.readModel)
	case "response.completed", "response.incomplete", "response.cancelled":
		ev.done, ev.identify = true, true
		return ev.readResponse(d)
	case "response.failed":
		err := ev.readResponse(d)
		ev.failure = cmp.Or(ev.failure, "the server ended the reply with the status failed")
		return err
	}
	return nil
}

func (ev *event) readResponse(d *jx.Decoder) error {
	var status, reason string
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "output":
			if ev.whole {
				return walk.Items(d, ev.readOutputItem)
			}
		case "status":
			return walk.String(d, &status)
		case "incomplete_details":
			return walk.Field(d, "reason", func(d *jx.Decoder) error { return walk.String(d, &reason) })
		case "usage":
			return ev.readOpenAIUsage(d)
		case "error":
			return ev.readFailure(d)
		case "model":
			return ev.readModel(d)
		}
		return d.Skip()
	})
	switch status {
	case "completed", "incomplete":
		ev.finish = cmp.Or(reason, status)
	case "failed", "cancelled":
		ev.failure = cmp.Or(ev.failure, "the server ended the reply with the status "+status)
	}
	return err
}

func (ev *event) readOutputItem(d *jx.Decoder) error {
	var kind string
	if err := d.Capture(func(d *jx.Decoder) error {
		return walk.Field(d, "type", func(d *jx.Decoder) error { return walk.String(d, &kind) })
	}); err != nil {
		return err
	}
	flag := &ev.answer
	switch kind {
	case "function_call":
		return ev.readCallItem(d, opens)
	case "reasoning":
		flag = &ev.reasoning
	}
	readPart := func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "text":
			return ev.readText(d, flag)
		case "refusal":
			return walk.String(d, &ev.refusal)
		}
		return d.Skip()
	}
	return walk.Fields(d, func(d *jx.Decoder, key []byte) error {
		if string(key) == "content" || string(key) == "summary" {
			return walk.Items(d, func(d *jx.Decoder) error { return walk.Fields(d, readPart) })
		}
		return d.Skip()
	})
}

// readCallItem reads an item of the output, which may be a call. The name of any other kind of tool is only text.
func (ev *event) readCallItem(d *jx.Decoder, role pieceRole) error {
	var piece callPiece
	var kind string
	err := walk.Fields(d, func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "type":
			return walk.String(d, &kind)
		case "call_id":
			return walk.String(d, &piece.id)
		}
		return piece.readFunctionField(d, key)
	})
	if piece.role = role; kind == "function_call" {
		ev.addCall(piece)
	} else if role == opens {
		ev.addCallText(piece.name)
	}
	return err
}

func formatForResponses(given fields, format replyFormat) {
	flat := fields{"type": marshal(format.Type)}
	maps.Copy(flat, format.JSONSchema)
	setFormat(given, "text", flat)
}
