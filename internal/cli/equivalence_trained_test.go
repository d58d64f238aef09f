//go:build trained

package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"loadcell/internal/judge/summary"
	"loadcell/internal/realtest"
	"loadcell/internal/record/logprobs"
)

// llama-perplexity scores the second half of each chunk. A chunk here is a prompt and the start of its reply, so both judge the replies.
const chunkTokens, promptTokens = 16, 9

func TestTrainedKLIsNearThatOfLlamaPerplexity(t *testing.T) {
	dir, run := t.TempDir(), newRunPath(t)
	original, quantized := realtest.Installed(t, "models/"+realtest.ChatModel+".gguf"), filepath.Join(dir, "q4.gguf")
	runLlamaTool(t, "llama-quantize", "--allow-requantize", original, quantized, "q4_0", "1")

	tokenizer := llamaTokenizer{t, realtest.StartTrainedLlama(t, realtest.ChatModel).URL}
	var prompts []string
	var rows []byte
	prose := strings.Join(strings.Fields(readFile(t, projectRoot, "docs/evidence.md")+readFile(t, projectRoot, "docs/compare.md")), " ")
	for tokens := range slices.Chunk(tokenizer.split(prose), promptTokens) {
		if prompt := tokenizer.join(tokens); strings.HasPrefix(prompt, " ") && len(tokenizer.split(prompt)) == promptTokens {
			prompts = append(prompts, prompt)
			text, _ := json.Marshal(prompt)
			rows = fmt.Appendf(rows, "{\"prompt\":%s}\n", text)
		}
	}
	experiment := writeExperiment(t, fmt.Sprintf(`
variants:
  original: &llama
    serve: [%q, -m, "{file}", --port, "{port}", -c, 512, -np, 2, -t, 1, --cache-ram, 0]
    api: completions
    labels: {file: %q}
  q4: {<<: *llama, labels: {file: %q}}
workloads: {w: {data: %q, output_tokens: 8, concurrency: 2, requests: 2}}
rounds: 1
keep_running: true
keep_disturbed: true
`, realtest.Installed(t, "llama.cpp/bin/llama-server"), original, quantized, putFile(t, filepath.Join(dir, "rows.jsonl"), string(rows))))
	// On one core this outlasts the harness's patience.
	if status := Run(t.Context(), []string{"run", experiment, "--out", run, "--gate", "equivalent()"}, t.Output(), t.Output()); status != exitGateFailed {
		t.Fatalf("exit status %d", status)
	}

	passes, _ := filepath.Glob(filepath.Join(run, "trials", "*", logprobs.File))
	if len(passes) == 0 {
		t.Fatal("no pass was kept")
	}
	var chunks string
	// The baseline's comes first.
	for line := range strings.Lines(readFile(t, passes[0])) {
		var reply logprobs.Reply
		if err := json.Unmarshal([]byte(line), &reply); err != nil {
			t.Fatal(err)
		}
		if reply.Condition != logprobs.Idle {
			continue
		}
		tokens := tokenizer.split(prompts[reply.DataLine-1] + reply.Text)
		tokens = tokens[:min(len(tokens), chunkTokens)]
		// One that is short, or merges with the one before, would shift all that follow.
		if more := chunks + tokenizer.join(tokens); len(tokens) == chunkTokens && len(tokenizer.split(more))%chunkTokens == 0 {
			chunks = more
		}
	}
	same := []string{"-f", putFile(t, filepath.Join(dir, "text"), chunks), "--no-escape", "-c", strconv.Itoa(chunkTokens), "-b", strconv.Itoa(chunkTokens), "-t", "1", "--kl-divergence-base", filepath.Join(dir, "logits")}
	runLlamaTool(t, "llama-perplexity", append(same, "-m", original)...)
	said := runLlamaTool(t, "llama-perplexity", append(same, "-m", quantized, "--kl-divergence")...)
	found := regexp.MustCompile(`Mean +KLD: +([\d.]+)`).FindStringSubmatch(said)
	if found == nil {
		t.Fatal(said)
	}
	theirs, _ := strconv.ParseFloat(found[1], 64)
	ours := readSummary[summary.Summary](t, run).Comparisons[0].Equivalence.KL.Value
	if t.Logf("mean KL: %.3f, and by llama-perplexity %.3f over %d chunks", ours, theirs, len(tokenizer.split(chunks))/chunkTokens); ours < theirs/2 || ours > 2*theirs {
		t.Error("they are over a factor of two apart")
	}
}

func runLlamaTool(t *testing.T, program string, args ...string) string {
	t.Helper()
	said, err := exec.CommandContext(t.Context(), realtest.Installed(t, "llama.cpp/bin/"+program), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", program, err, said)
	}
	return string(said)
}

// llamaTokenizer asks the llama-server at a URL.
type llamaTokenizer struct {
	t   *testing.T
	url string
}

type tokenized struct {
	Content string `json:"content"`
	Tokens  []int  `json:"tokens"`
}

func (l llamaTokenizer) split(text string) []int {
	return l.ask("/tokenize", tokenized{Content: text}).Tokens
}

func (l llamaTokenizer) join(tokens []int) string {
	return l.ask("/detokenize", tokenized{Tokens: tokens}).Content
}

func (l llamaTokenizer) ask(path string, question tokenized) (answer tokenized) {
	l.t.Helper()
	body, _ := json.Marshal(question)
	request, _ := http.NewRequestWithContext(l.t.Context(), http.MethodPost, l.url+path, bytes.NewReader(body))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		l.t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		l.t.Fatal(err)
	}
	return answer
}
