package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

type message struct {
	Role      string `json:"role"`
	Content   string `json:"content"`
	Reasoning string `json:"reasoning_content,omitempty"`
}

// chat streams the upstream's reply to prompt into emit.
func chat(ctx context.Context, upstream, prompt string, emit func(output) error) error {
	body := encode(struct {
		Stream   bool      `json:"stream"`
		Messages []message `json:"messages"`
	}{true, []message{{Role: "user", Content: prompt}}})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, upstream+"/v1/chat/completions", bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the upstream answered %s", resp.Status)
	}
	return readReply(resp.Body, emit)
}

// readReply reads to the end of the body, which lets the connection be used again.
func readReply(body io.Reader, emit func(output) error) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, 16<<20)
	unfinished := io.ErrUnexpectedEOF
	for lines.Scan() {
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if string(data) == "[DONE]" {
			unfinished = nil
		} else if isData {
			if err := emitChunk(data, emit); err != nil {
				return err
			}
		}
	}
	return cmp.Or(lines.Err(), unfinished)
}

func emitChunk(data []byte, emit func(output) error) error {
	var chunk struct {
		Choices []struct {
			Delta message `json:"delta"`
		} `json:"choices"`
	}
	if err := json.Unmarshal(data, &chunk); err != nil || len(chunk.Choices) == 0 {
		return err
	}
	if delta := chunk.Choices[0].Delta; delta.Content != "" || delta.Reasoning != "" {
		return emit(output{delta.Content, delta.Reasoning})
	}
	return nil
}
