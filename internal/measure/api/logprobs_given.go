package api

import (
	"encoding/json"
	"slices"
	"strconv"
)

// giveText puts Given after the prompt, and with Scores asks for the logprobs of both: by echo, or in chat as vLLM has it.
func (ask *LogprobsAsk) giveText(api *Definition, extra fields) {
	if api.Name == "completions" {
		ask.Prompt += ask.Given
		if ask.Scores {
			extra["echo"] = json.RawMessage("true")
		}
		return
	}
	message := func(role, text string) json.RawMessage {
		encoded, _ := json.Marshal(map[string]string{"role": role, "content": text})
		return encoded
	}
	if len(ask.Messages) == 0 {
		ask.Messages = []json.RawMessage{message("user", ask.Prompt)}
	}
	ask.Messages = append(slices.Clip(ask.Messages), message("assistant", ask.Given))
	extra["continue_final_message"] = json.RawMessage("true")
	extra["add_generation_prompt"] = json.RawMessage("false")
	if ask.Scores {
		extra["prompt_logprobs"] = json.RawMessage(strconv.Itoa(ask.Top))
	}
}
