package tokenizer

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"loadcell/internal/measure/api"
	"loadcell/internal/record"
)

// answering gives that answer to that request, and 400 to any other.
func answering(t *testing.T, request, answer string) Tokenizer {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path+" "+string(body) != request {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	client, err := api.NewClient(record.Variant{URL: server.URL}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return Tokenizer{client, "m"}
}

func TestEachEnginesAnswerGivesTheSamePieces(t *testing.T) {
	const text = "a b\n中"
	want := []string{"a", " b", "\n", "\xe4\xb8", "\xad"}
	llama := answering(t, `/tokenize {"model":"m","content":"a b\n中","with_pieces":true,"add_special_tokens":false}`,
		`{"tokens":[{"id":1,"piece":"a"},{"piece":" b"},{"piece":"\n"},{"piece":[228,184]},{"piece":[173]}]}`)
	if got, err := llama.LlamaPieces(t.Context(), text); err != nil || !slices.Equal(got, want) {
		t.Errorf("llama.cpp: %q, %v", got, err)
	}
	const toVLLM = `/tokenize {"model":"m","prompt":"a b\n中","return_token_strs":true,"add_special_tokens":false}`
	for answer, want := range map[string][]string{
		`{"token_strs":["a","Ġb","Ċ","ä¸","Ń"]}`:                         want,
		`{"token_strs":["▁a","▁b","<0x0A>","<0xE4>","<0xB8>","<0xAD>"]}`: {" a", " b", "\n", "\xe4", "\xb8", "\xad"},
	} {
		if got, err := answering(t, toVLLM, answer).VLLMPieces(t.Context(), text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %q, %v", answer, got, err)
		}
	}
	if _, err := answering(t, toVLLM, `{"tokens":[1,2],"token_strs":null}`).VLLMPieces(t.Context(), text); err == nil {
		t.Error("ids alone were taken for pieces")
	}
	sglang := answering(t, `/v1/tokenize {"model":"m","prompt":["a"," bc"],"add_special_tokens":false}`, `{"tokens":[[1],[2,3]],"count":[1,2]}`)
	if got, err := sglang.SGLangCounts(t.Context(), []string{"a", " bc"}); err != nil || !slices.Equal(got, []int{1, 2}) {
		t.Errorf("SGLang: %v, %v", got, err)
	}
}
