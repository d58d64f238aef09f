package workload

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/wire"
	"loadcell/internal/measure/workload/dataset"
	"loadcell/internal/record"
)

// next returns the turn after a reply, and the messages that it adds to those of the last.
func next(t *testing.T, item Item, reply Reply) (following Item, added []toolMessage) {
	t.Helper()
	following = item.Conversation.Next(reply).Turns[0].Make()
	for _, raw := range following.Messages[max(len(item.Messages), 1):] {
		var m toolMessage
		if err := json.Unmarshal(raw, &m); err != nil {
			t.Fatal(err)
		}
		added = append(added, m)
	}
	return following, added
}

func wordsIn(text string) int { return len(strings.Fields(text)) }

func TestEveryCallIsAnsweredByItsID(t *testing.T) {
	w := record.Workload{Shape: shapeOf(30, 5), Concurrency: 1, Turns: quantity.FixedLength(3), Tools: true}
	w.FirstInputTokens = quantity.FixedLength(200)
	w.PrefixTokens = 100
	first := take(New(w, Key{}, record.Calibration{}), 1)[0]
	second, added := next(t, first, Reply{Answer: []byte("Looking."), ToolCalls: []wire.ToolCall{
		{ID: "a", Name: "run", Arguments: []byte(`{"command": "ls"}`)}, {Name: "run"}, {ID: "a", Arguments: []byte(`{"comm`)}, {Name: "run"},
	}})
	if wordsIn(first.Prompt) != 200 || len(added) != 5 || added[0].Content != "Looking." || !json.Valid(second.Fields["tools"]) {
		t.Fatalf("after %d words came %+v", wordsIn(first.Prompt), added)
	}
	ids, words := map[string]bool{}, 0
	for i, want := range []string{`run {"command": "ls"}`, "run {}", `unnamed {"unparsed":"{\"comm"}`, "run {}"} {
		call, result := added[0].ToolCalls[i], added[1+i]
		if call.Function.Name+" "+call.Function.Arguments != want || result.Role != "tool" || result.Answers != call.ID || !regexp.MustCompile(`^(a|[0-9a-f]{9})$`).MatchString(call.ID) {
			t.Errorf("%+v is answered by %+v", call, result)
		}
		ids[call.ID] = true
		words += wordsIn(result.Content)
	}
	if len(ids) != 4 || !ids["a"] || words != 30 {
		t.Errorf("the ids are %v, and the results have %d words", ids, words)
	}
	if _, added = next(t, second, Reply{Answer: []byte("Done.")}); len(added) != 2 || added[1].Role != "user" || wordsIn(added[1].Content) != 30 {
		t.Errorf("a reply without calls is followed by %+v", added)
	}
}

func TestARowGoesOnWithItsOwnTurnsAndThenWithMadeUpOnes(t *testing.T) {
	row := dataset.Prompt{Messages: []json.RawMessage{dataset.Message("user", "hi")}, OutputTokens: 7, Later: []dataset.Turn{{Text: "more"}}}
	w := record.Workload{Shape: shapeOf(30, 5), Concurrency: 1, Turns: quantity.FixedLength(3), Data: &record.Data{OwnOutput: true}}
	firstOf := func(w record.Workload) Item {
		g := New(w, Key{}, record.Calibration{})
		g.From(Data{Prompt: func() (dataset.Prompt, error) { return row, nil }})
		return take(g, 1)[0]
	}
	second, added := next(t, firstOf(w), Reply{ToolCalls: []wire.ToolCall{{ID: "a", Name: "f"}}})
	if len(added) != 3 || added[1].Answers != "a" || added[2].Content != "more" {
		t.Errorf("the row's own turn is %+v", added)
	}
	if third, added := next(t, second, Reply{}); wordsIn(added[1].Content) != 30 || third.OutputTokens != 7 || third.WantsAnswer {
		t.Errorf("the last turn is %+v, for %d tokens", added, third.OutputTokens)
	}
	if w.InputTokens = (quantity.Length{}); firstOf(w).Turns != 2 {
		t.Error("without a length to make up, the row does not end with its own turns")
	}
}
