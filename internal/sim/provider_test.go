package sim

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func startTestProvider(t *testing.T) *Provider {
	t.Helper()
	p, err := StartProvider("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func callProvider(t *testing.T, p *Provider, route, body string) (status int, answer string) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, p.URL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		t.Fatal(err)
	}
	return res.StatusCode, string(text)
}

func TestProviderIsDrivenOverHTTP(t *testing.T) {
	p := startTestProvider(t)
	const chat = "POST /v1/chat/completions"
	ask := func(prompt string) string {
		return fmt.Sprintf(`{"messages": [{"role": "user", "content": %q}]}`, prompt)
	}
	for _, step := range []struct {
		route, body string
		status      int
		want        string
	}{
		{"GET /replies/turn-10", "", 404, "PUT /replies/KEY"},
		{"PUT /replies/turn-1", "", 201, `"connected":false`},
		{"PUT /replies/turn-10", "", 201, `"connected":false`},
		{"PUT /replies/turn-10", "", 409, "in use"},
		{"POST /replies/turn-10/chunks", `[{"txet": "a"}]`, 400, "txet"},
		{"POST /replies/turn-10/chunks", strings.Repeat(" ", maxBodyBytes+1), 413, "16 MiB"},
		{"POST /replies/turn-10/chunks", `[{"reasoning": "hm"}, {"text": "H"}, {"text": "i"}]`, 200, `"queued":3`},
		{"POST /replies/turn-10/release", "", 200, `"released":true`},
		{"POST /replies/turn-10/chunks", `[{"text": "late"}]`, 409, "already released"},
		{chat, ask("no key"), 200, `"content":"OK"`},
		{chat, ask("say turn-10"), 200, `"content":"Hi","reasoning_content":"hm"`},
		{"POST /replies/turn-10/wait", "", 200, `"sent":3,"released":true,"finished":true,"cut":false`},
		{chat, ask("say turn-10"), 200, `"content":"OK"`},
		{"GET /replies/turn-1", "", 200, `"connected":false`},
		{"DELETE /replies/turn-1", "", 200, `"cut":true`},
		{"PUT /replies/turn-1", "", 201, `"cut":false`},
	} {
		if status, answer := callProvider(t, p, step.route, step.body); status != step.status || !strings.Contains(answer, step.want) {
			t.Fatalf("%s: got %d %s, want %d and %s", step.route, status, answer, step.status, step.want)
		}
	}
}
