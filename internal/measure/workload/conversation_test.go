package workload

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/workload/dataset"
	"loadcell/internal/record"
)

func TestAHistoryHasNoEmptyAnswer(t *testing.T) {
	w := openLoop(1)
	w.Turns = quantity.FixedLength(2)
	first := take(New(w, Key{}, record.Calibration{}), 1)[0]
	for answer, want := range map[string]string{"": noAnswer, "\n": noAnswer, "yes": "yes"} {
		history := after(first, answer).Messages
		if len(history) != 3 || string(history[1]) != string(dataset.Message("assistant", want)) {
			t.Errorf("after %q: %s", answer, history)
		}
	}
}

// after returns the one turn that follows an answer.
func after(item Item, answer string) Item {
	return item.Conversation.Next(Reply{Answer: []byte(answer)}).Turns[0].Make()
}

func TestUsersWhoEndTogetherPartBetweenConversations(t *testing.T) {
	w := record.Workload{Shape: shapeOf(1, 1), Concurrency: 40, Turns: quantity.FixedLength(2), ThinkTime: quantity.FixedPause(quantity.Duration(6 * time.Second))}
	var sum time.Duration
	pauses := map[time.Duration]bool{}
	for _, first := range take(New(w, Key{}, record.Calibration{}), 1000) {
		second := first.Conversation.Next(Reply{}).Turns[0]
		if second.After != 6*time.Second {
			t.Fatalf("the pause between turns is %v", second.After)
		}
		rest := second.Make().Conversation.Next(Reply{}).Rest
		pauses[rest.Round(time.Second)] = true
		sum += rest
	}
	if mean := sum.Seconds() / 1000; len(pauses) != 7 || math.Abs(mean-6) > 0.2 {
		t.Errorf("the pauses between conversations are %v, with a mean of %g s; want from 3 to 9 s", pauses, mean)
	}
}

func TestATurnSaysWhatItAddsAndWhatIsAhead(t *testing.T) {
	w := record.Workload{Shape: shapeOf(1000, 1), Concurrency: 1, Turns: quantity.FixedLength(4)}
	second := after(take(New(w, Key{}, record.Calibration{}), 1)[0], "a few words")
	if second.AddedWords < 1000 || second.AddedWords > 1001 || second.TokensAhead < 3*2000 || second.TokensAhead > 3*2100 {
		t.Errorf("the second of four turns adds %d words, and has %d tokens ahead", second.AddedWords, second.TokensAhead)
	}
}

func TestAFailureDoesNotLightenASearch(t *testing.T) {
	w := record.Workload{Shape: shapeOf(10, 1), Concurrency: 1, Turns: quantity.FixedLength(3), Search: &record.Search{Users: true}}
	first := take(New(w, Key{}, record.Calibration{}), 1)[0]
	sequel := first.Conversation.Next(Reply{Failed: true, Answer: []byte("broken off")})
	if sequel.Over || sequel.Turns[0].After != record.FailurePause || string(sequel.Turns[0].Make().Messages[1]) != string(dataset.Message("assistant", noAnswer)) {
		t.Errorf("after a failure: %+v", sequel)
	}
	if sequel = first.Conversation.Next(Reply{Failed: true, TooLong: true}); !sequel.Over {
		t.Errorf("beyond the context: %+v", sequel)
	}
}

func TestAReplyJoinsTheAssistantsMessageThatEndsARow(t *testing.T) {
	w := record.Workload{Shape: shapeOf(10, 1), Concurrency: 1, Turns: quantity.FixedLength(3)}
	for ending, want := range map[string]string{
		`"content":"Well,"`:                          `"Well, yes"`,
		`"content":[{"type":"text","text":"Well,"}]`: `[{"type":"text","text":"Well,"},{"text":" yes","type":"text"}]`,
		`"content":null,"tool_calls":[{"id":"a"}]`:   `" yes"`,
	} {
		g := New(w, Key{}, record.Calibration{})
		first, last := take(g, 1)[0], `{"role":"assistant",`+ending+`}`
		first.Messages = []json.RawMessage{dataset.Message("user", "Is it?"), json.RawMessage(last)}
		second := after(g.withConversation(first), " yes")
		if len(second.Messages) != 3 || string(second.Messages[1]) != `{"content":`+want+`,"role":"assistant"}` || string(first.Messages[1]) != last {
			t.Errorf("after %s: %s", first.Messages, second.Messages)
		}
		if third := after(second, "no"); len(third.Messages) != 5 {
			t.Errorf("the third turn has %s", third.Messages)
		}
	}
}
