// Package toplist reads a whole reply with the likeliest tokens at each place, in the form of any server.
package toplist

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"loadcell/internal/kit/textfile"
	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
)

// noLogprob and below is how vLLM and llama.cpp write that there is none.
const noLogprob = -9999

// listedToken is a token in OpenAI's chat form, which llama.cpp has for completions too, and Ollama for its own API.
type listedToken struct {
	Token   string        `json:"token"`
	Bytes   []byte        `json:"bytes"`
	Logprob record.Number `json:"logprob"`
	Top     []listedToken `json:"top_logprobs"`
}

// spelling tells apart the tokens that are parts of a character, whose texts are alike.
func (t listedToken) spelling() string {
	if utf8.Valid(t.Bytes) {
		return cmp.Or(string(t.Bytes), t.Token)
	}
	return fmt.Sprintf("<0x%X>", t.Bytes)
}

type wholeMessage struct {
	Content          string `json:"content"`
	Reasoning        string `json:"reasoning"`
	ReasoningContent string `json:"reasoning_content"`
	Thinking         string `json:"thinking"`
	Calls            []struct {
		Function struct {
			Name      string          `json:"name"`
			Arguments json.RawMessage `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

func (m wholeMessage) text() string {
	parts := []string{cmp.Or(m.Reasoning, m.ReasoningContent, m.Thinking), m.Content}
	for _, call := range m.Calls {
		parts = append(parts, call.Function.Name, string(call.Function.Arguments))
	}
	return strings.Join(parts, "")
}

type wholeReply struct {
	Choices []struct {
		Text     string       `json:"text"`
		Message  wholeMessage `json:"message"`
		Logprobs struct {
			Content []listedToken `json:"content"`
			// Tokens and Top are the form of completions.
			Tokens []string                   `json:"tokens"`
			Top    []map[string]record.Number `json:"top_logprobs"`
		} `json:"logprobs"`
	} `json:"choices"`
	Usage struct {
		Input   record.Count `json:"prompt_tokens"`
		Details struct {
			Cached record.Count `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	} `json:"usage"`
	Prompt []promptPlace `json:"prompt_logprobs"`
	// The rest are Ollama's.
	Message  *wholeMessage `json:"message"`
	Logprobs []listedToken `json:"logprobs"`
	Input    record.Count  `json:"prompt_eval_count"`
}

// Decode fills in a reply from its body.
func Decode(body []byte, into *logprobs.Reply) error {
	var whole wholeReply
	body = textfile.StrictJSON(body)
	if err := json.Unmarshal(body, &whole); err != nil {
		return fmt.Errorf("the reply cannot be read: %w", err)
	}
	into.InputTokens, into.CachedTokens = cmp.Or(whole.Usage.Input, whole.Input), whole.Usage.Details.Cached
	tokens := whole.Logprobs
	switch {
	case len(whole.Choices) > 0:
		choice := whole.Choices[0]
		into.Text, tokens = choice.Text+choice.Message.text(), choice.Logprobs.Content
		for i, top := range choice.Logprobs.Top[:min(len(choice.Logprobs.Top), len(choice.Logprobs.Tokens))] {
			token := listedToken{Token: choice.Logprobs.Tokens[i]}
			for _, text := range slices.Sorted(maps.Keys(top)) {
				token.Top = append(token.Top, listedToken{Token: text, Logprob: top[text]})
			}
			tokens = append(tokens, token)
		}
	case whole.Message != nil:
		into.Text = whole.Message.text()
	default:
		return errors.New("the reply has no choices: " + string(body))
	}
	var prompt []listedToken
	for _, place := range whole.Prompt {
		prompt = append(prompt, listedToken(place))
	}
	for _, token := range append(prompt, tokens...) {
		place := logprobs.Place{Token: token.spelling()}
		for _, other := range token.Top {
			if logprob := other.Logprob; logprob.Known && logprob.Value > noLogprob {
				place.Top = append(place.Top, other.spelling())
				place.Logprobs = append(place.Logprobs, float32(min(logprob.Value, 1)))
			}
		}
		into.Places = append(into.Places, place)
	}
	return nil
}

// promptPlace is an entry of vLLM's prompt_logprobs: tokens by their ids, the prompt's own first. The first entry is null.
type promptPlace listedToken

func (p *promptPlace) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return jx.DecodeBytes(data).ObjBytes(func(d *jx.Decoder, _ []byte) error {
		var listed struct {
			Token   string        `json:"decoded_token"`
			Logprob record.Number `json:"logprob"`
		}
		raw, err := d.Raw()
		if err != nil {
			return err
		}
		err = json.Unmarshal(raw, &listed)
		p.Top = append(p.Top, listedToken{Token: listed.Token, Logprob: listed.Logprob})
		p.Token = p.Top[0].Token
		return err
	})
}
