package dataset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/kit/lists"
	"loadcell/internal/kit/quantity"
)

var (
	conversationKeys = []string{"conversations", "conversation"}
	modelSpeakers    = []string{"gpt", "assistant", "chatgpt", "bing", "bard", "model"}
)

// BytesPerToken stands in for a tokenizer in the length of a recorded reply.
const BytesPerToken = 4

// spoken is one turn of a conversation, under either pair of names in use.
type spoken struct {
	From, Role     string
	Value, Content *string
}

// readShareGPT keeps the human turns, and of the replies, which are the server's to give, only the lengths.
func (r *promptRow) readShareGPT(raw json.RawMessage, name string, row object) error {
	var turns []spoken
	if json.Unmarshal(raw, &turns) != nil {
		return fmt.Errorf(`%q must be an array of turns, each with the strings "from" and "value"`, name)
	}
	var human []Turn
	var remarks []remark
	system := row.takeText("system")
	for i, t := range turns {
		speaker := strings.ToLower(strings.TrimSpace(cmp.Or(t.From, t.Role)))
		text := cmp.Or(t.Value, t.Content)
		isHuman := speaker == "human" || speaker == "user"
		switch {
		case speaker == "" || isHuman && text == nil:
			return fmt.Errorf(`turn %d of %q needs "from" and "value"`, i+1, name)
		case isHuman && strings.TrimSpace(*text) == "":
			remarks = lists.Union(remarks, emptyTurn)
		case isHuman:
			human = append(human, Turn{Text: *text, OutputTokens: r.OutputTokens})
		case speaker == "system" && i == 0 && text != nil:
			system = *text
		case !slices.Contains(modelSpeakers, speaker):
			remarks = lists.Union(remarks, otherSpeaker)
		case len(human) == 0:
			remarks = lists.Union(remarks, opensWithReply)
		case text != nil && human[len(human)-1].OutputTokens == 0:
			human[len(human)-1].OutputTokens = min((len(*text)+BytesPerToken-1)/BytesPerToken, quantity.MaxTokens)
			r.passed.use(PartReplies)
		}
	}
	if len(human) == 0 {
		r.ifEmpty = noHumanTurn
		return nil
	}
	for _, seen := range remarks {
		r.passed.add(seen, r.Line)
	}
	r.setTurns(human)
	r.hasSystem = r.addSystem(system)
	return nil
}

// readTurns reads a list of what the user says: MT-Bench's strings, or Arena-Hard's objects.
func (r *promptRow) readTurns(raw json.RawMessage, name string) error {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		return errNoPrompt
	}
	var turns []Turn
	for i, item := range items {
		var t spoken
		if json.Unmarshal(item, &t.Content) != nil {
			t = spoken{}
			_ = json.Unmarshal(item, &t) // what is neither has no content
		}
		switch {
		case t.From != "" || t.Role != "":
			return r.readShareGPT(raw, name, nil)
		case t.Content == nil || strings.TrimSpace(*t.Content) == "":
			return fmt.Errorf("item %d of %q must be the text of a turn, not %.40q", i+1, name, item)
		}
		turns = append(turns, Turn{Text: *t.Content, OutputTokens: r.OutputTokens})
	}
	r.setTurns(turns)
	return nil
}

func (r *promptRow) setTurns(turns []Turn) {
	if len(turns) > 0 {
		r.Text = turns[0].Text
		r.OutputTokens = turns[0].OutputTokens
		r.Later = append(r.Later, turns[1:]...)
		r.isDialogue = true
	}
}
