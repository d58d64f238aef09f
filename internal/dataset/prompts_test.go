package dataset

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestPromptFormats(t *testing.T) {
	const picture = `{"role":"user", "content":[{"type":"image_url","image_url":{"url":"data:,<é>"}}]}`
	type fields = map[string]json.RawMessage
	messages := []json.RawMessage{[]byte(picture)}
	for _, c := range []struct {
		format, text, notes string
		want                []Prompt
	}{
		{FormatText, "Hello, world\n\n[INST] café\n", "", []Prompt{{Line: 1, Text: "Hello, world"}, {Line: 3, Text: "[INST] café"}}},
		{FormatText, "{name} is here\nShorten this, text\n", "", []Prompt{{Line: 1, Text: "{name} is here"}, {Line: 2, Text: "Shorten this, text"}}},
		{FormatJSONL, "\n" + `{"Prompt":"a","max_tokens":5,"topic":1}` + "\n" + `{"prompt":" "}` + "\n" + `{"messages":[` + picture + `],"tools":[1]}` + "\n",
			"1 row with an empty prompt is left out, on line 3\nfields that are not used: \"topic\"",
			[]Prompt{{Line: 2, Text: "a", OutputTokens: 5}, {Line: 4, Messages: messages, Fields: fields{"tools": []byte("[1]")}}}},
		{FormatJSONL, "\"a\\nb\"\n", "", []Prompt{{Line: 1, Text: "a\nb"}}},
		{FormatJSON, "[\n\"a\",\n{\n\"instruction\":\"b\",\"input\":\"c\"}\n]\n", "", []Prompt{{Line: 2, Text: "a"}, {Line: 3, Text: "b\n\nc"}}},
		{FormatBatch, `{"custom_id":"1","body":{"model":"m","n":1,"stream":false,"max_tokens":3,"max_completion_tokens":9,"seed":4,"messages":[` + picture + "]}}\n", "",
			[]Prompt{{Line: 1, Messages: messages, Fields: fields{"seed": []byte("4")}, OutputTokens: 9}}},
		{FormatShareGPT, `[{"id":1,"conversations":[]},` + "\n" + `{"conversations":[{"from":"gpt","value":"x"},{"from":"human","value":"a"},{"from":"gpt","value":"y"},{"from":"human","value":"b"}]}]`,
			"1 row with no human turn is left out, on line 1\n1 row opens with a reply, which is not sent, on line 2", []Prompt{{Line: 2, Text: "a", Later: []string{"b"}}}},
		{FormatShareGPT, `{"conversations":[{"from":"system","value":"s"},{"role":"user","content":"a"},{"from":"tool"}]}`, "1 row has a turn from neither human nor gpt, which is not sent, on line 1",
			[]Prompt{{Line: 1, Messages: []json.RawMessage{[]byte(`{"role":"system","content":"s"}`), []byte(`{"role":"user","content":"a"}`)}}}},
		{FormatCSV, "Export\nID; Prompt ;Max Tokens\n1;a, b, c;7\n2;\"two\nlines\";\n3;;1\n", "1 row above the header is left out, on line 1\n1 row with an empty prompt is left out, on line 6",
			[]Prompt{{Line: 3, Text: "a, b, c", OutputTokens: 7}, {Line: 4, Text: "two\nlines"}}},
		{FormatCSV, "prompt\na, b; c\n\"d, e\"\n", "", []Prompt{{Line: 2, Text: "a, b; c"}, {Line: 3, Text: "d, e"}}},
	} {
		for _, text := range savedForms(c.text) {
			f := mustOpen(t, text)
			got, notes, err := readAll(f)
			if err != nil || f.Format != c.format || !reflect.DeepEqual(got, c.want) || strings.Join(notes, "\n") != c.notes {
				t.Errorf("%q gives %s %+v %q %v", c.text, f.Format, got, notes, err)
			}
		}
	}
}

func TestOpenLeavesALateFaultToTheReader(t *testing.T) {
	const rows = 5000
	f := mustOpen(t, strings.Repeat(`{"prompt":"`+strings.Repeat("a", 1000)+"\"}\n", rows)+`{"prompt":"cut`)
	got, _, err := readAll(f)
	if len(got) != rows || got[rows-1].Line != rows || err == nil || !strings.Contains(err.Error(), ":5001: the JSON is cut short") {
		t.Errorf("%d prompts, then %v", len(got), err)
	}
}

func BenchmarkOpenShareGPT(b *testing.B) {
	row := `{"conversations":[{"from":"human","value":"` + strings.Repeat("word ", 1000) + `"}]}`
	path := write(b, "["+strings.Repeat(row+",", 10_000)+row+"]")
	for b.Loop() {
		if _, err := Open(path); err != nil {
			b.Fatal(err)
		}
	}
}
