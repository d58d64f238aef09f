package dataset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

var (
	conversationKeys = []string{"conversations", "conversation"}
	modelSpeakers    = []string{"gpt", "assistant", "chatgpt", "bing", "bard", "model"}
)

// turn is one turn of a conversation, under either pair of names in use.
type turn struct {
	From, Role     string
	Value, Content *string
}

// readShareGPT keeps the human turns, since the replies are the server's to give.
func (r *jsonRow) readShareGPT(raw json.RawMessage, name string, row object) error {
	var turns []turn
	if json.Unmarshal(raw, &turns) != nil {
		return fmt.Errorf(`%q must be an array of turns, each with the strings "from" and "value"`, name)
	}
	var system string
	var human []string
	var replyFirst, blank, stranger bool
	if key, found := row.find("system"); found && json.Unmarshal(row[key], &system) == nil {
		delete(row, key)
	}
	for i, t := range turns {
		speaker, text := strings.ToLower(strings.TrimSpace(cmp.Or(t.From, t.Role))), cmp.Or(t.Value, t.Content)
		isHuman := speaker == "human" || speaker == "user"
		switch {
		case speaker == "" || isHuman && text == nil:
			return fmt.Errorf(`turn %d of %q needs "from" and "value"`, i+1, name)
		case isHuman && strings.TrimSpace(*text) == "":
			blank = true
		case isHuman:
			human = append(human, *text)
		case speaker == "system" && i == 0 && text != nil:
			system = *text
		case !slices.Contains(modelSpeakers, speaker):
			stranger = true
		case len(human) == 0:
			replyFirst = true
		}
	}
	if len(human) == 0 {
		r.ifEmpty = noHumanTurn
		return nil
	}
	if stranger {
		r.passed.add(otherSpeaker, r.Line)
	}
	if blank {
		r.passed.add(emptyTurn, r.Line)
	}
	if replyFirst {
		r.passed.add(opensWithReply, r.Line)
	}
	if len(human) > 1 {
		r.Later = human[1:]
	}
	if strings.TrimSpace(system) == "" {
		r.Text = human[0]
	} else {
		r.Messages = []json.RawMessage{message("system", system), message("user", human[0])}
	}
	return nil
}

func message(role, content string) json.RawMessage {
	encoded, _ := json.Marshal(struct { // strings always encode
		Role    string `json:"role"`
		Content string `json:"content"`
	}{role, content})
	return encoded
}
