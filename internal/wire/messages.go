package wire

import (
	"encoding/json"
	"strings"
)

// message is a message in OpenAI's chat form, as far as other APIs need it.
type message struct {
	Role       string     `json:"role"`
	Content    content    `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls"`
	ToolCallID string     `json:"tool_call_id"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Function function `json:"function"`
}

// function is a tool as it is declared or, with arguments, called.
type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   json.RawMessage `json:"arguments,omitempty"`
}

// content is a message's parts, each as it was written. A bare string is one part of text.
type content []json.RawMessage

type part struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	ImageURL struct {
		URL    string `json:"url"`
		Detail string `json:"detail"`
	} `json:"image_url,omitzero"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]json.RawMessage)(c))
	}
	if text != "" {
		*c = content{marshal(part{Type: "text", Text: text})}
	}
	return nil
}

// partOf returns a part of no type for one that is not in OpenAI's form.
func partOf(raw json.RawMessage) (p part) {
	if json.Unmarshal(raw, &p) != nil {
		return part{}
	}
	return p
}

func (c content) text() string {
	var texts []string
	for _, raw := range c {
		if text := partOf(raw).Text; text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// text is the prompt, or the text of all the messages, for an API that takes no messages.
func (ask Ask) text() string {
	if len(ask.Messages) == 0 {
		return ask.Prompt
	}
	var texts []string
	for _, raw := range ask.Messages {
		var m message
		if json.Unmarshal(raw, &m) != nil {
			texts = append(texts, string(raw))
		} else if text := m.Content.text(); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// marshal is for this package's own types, whose raw parts were all read as JSON.
func marshal[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}
