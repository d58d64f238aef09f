package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"loadcell/internal/kit/lists"
	"loadcell/internal/sim/gated"
)

// Provider is an OpenAI chat upstream that says what it is told to, when it is
// told to. A request whose prompt has the key of a Gate gets that gate's reply;
// any other gets a short one at once.
type Provider struct {
	Server

	gated.Replies
}

// StartProvider serves a provider on addr; "127.0.0.1:0" picks a free port. It
// takes connections once StartProvider returns, and the caller must Close it.
func StartProvider(addr string) (*Provider, error) {
	p := &Provider{}
	return p, p.listen(addr, p.routes())
}

func (p *Provider) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		sendJSON(w, http.StatusOK, json.RawMessage(
			`{"object":"list","data":[{"id":"`+providerModel+`","object":"model","owned_by":"loadcell"}]}`))
	})
	mux.Handle("POST /v1/chat/completions", handler(p.serveChat))
	mux.Handle("PUT /replies/{key}", handler(p.serveHold))
	mux.Handle("POST /replies/{key}/chunks", handler(p.serveChunks))
	mux.Handle("GET /replies/{key}", p.control(func(*gated.Gate, *http.Request) error { return nil }))
	mux.Handle("POST /replies/{key}/wait", p.control(func(g *gated.Gate, r *http.Request) error { return g.Wait(r.Context()) }))
	mux.Handle("POST /replies/{key}/release", p.control(func(g *gated.Gate, _ *http.Request) error { g.Release(); return nil }))
	mux.Handle("DELETE /replies/{key}", p.control(func(g *gated.Gate, _ *http.Request) error { g.Drop(); return nil }))
	return mux
}

func (p *Provider) serveHold(w http.ResponseWriter, r *http.Request) *refusal {
	if r.ContentLength != 0 {
		return refuse(http.StatusBadRequest, "This route takes no body; post chunks to /replies/KEY/chunks.")
	}
	g, err := p.Hold(r.PathValue("key"))
	if err != nil {
		return refuse(http.StatusConflict, "%v.", err)
	}
	sendJSON(w, http.StatusCreated, g.State())
	return nil
}

func (p *Provider) serveChunks(w http.ResponseWriter, r *http.Request) *refusal {
	var chunks []gated.Chunk
	if no := readBody(w, r, &chunks, true); no != nil {
		return no
	}
	return p.control(func(g *gated.Gate, _ *http.Request) error { return g.Send(chunks...) })(w, r)
}

// control acts on the gate that the path names, and answers with its state.
func (p *Provider) control(act func(*gated.Gate, *http.Request) error) handler {
	return func(w http.ResponseWriter, r *http.Request) *refusal {
		g := p.Find(r.PathValue("key"))
		if g == nil {
			return refuse(http.StatusNotFound, "no reply has that key; create it with PUT /replies/KEY.")
		}
		if err := act(g, r); err != nil {
			return refuse(http.StatusConflict, "%v.", err)
		}
		sendJSON(w, http.StatusOK, g.State())
		return nil
	}
}

const (
	providerModel = "gated"
	// unscriptedText answers a request that has no key.
	unscriptedText = "OK"
)

type gatedText struct {
	Role      string `json:"role,omitempty"`
	Content   string `json:"content,omitempty"`
	Reasoning string `json:"reasoning_content,omitempty"`
}

// serveChat answers with a gate's chunks, and no usage: the provider is given text, and cannot know its tokens.
func (p *Provider) serveChat(w http.ResponseWriter, r *http.Request) *refusal {
	var req request
	if no := readBody(w, r, &req, false); no != nil {
		return no
	}
	if len(req.Messages) == 0 {
		return refuse(http.StatusBadRequest, "`messages` must hold at least one message.")
	}
	texts := lists.Mapped(req.Messages, func(m message) string { return m.text() })
	g := p.Claim(texts)
	if g == nil {
		g = gated.Released(unscriptedText)
	}
	now := time.Now()
	head := envelope{ID: fmt.Sprintf("chatcmpl-%x", now.UnixNano()), Created: now.Unix(), Model: cmp.Or(req.Model, providerModel)}
	send := sendGatedWhole
	if req.Stream {
		send = streamGated
	}
	if err := send(r.Context(), w, head, g); err != nil {
		g.Cut()
		panic(http.ErrAbortHandler) // a clean end would pass for a finished reply
	}
	return nil
}

func streamGated(ctx context.Context, w http.ResponseWriter, head envelope, g *gated.Gate) error {
	head.Object = "chat.completion.chunk"
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	// A failed write shows at the next flush.
	event := func(delta gatedText, finishReason *string) {
		fmt.Fprintf(w, "data: %s\n\n", completionOf(head, choice[gatedText]{Delta: &delta, FinishReason: finishReason}, nil))
	}
	event(gatedText{Role: assistant}, nil)
	if err := http.NewResponseController(w).Flush(); err != nil {
		return err
	}
	return g.Drain(ctx, func(chunks []gated.Chunk, last bool) error {
		for _, c := range chunks {
			event(gatedText{Content: c.Text, Reasoning: c.Reasoning}, nil)
		}
		if last {
			event(gatedText{}, new(finishStop))
			fmt.Fprint(w, "data: [DONE]\n\n")
		}
		return http.NewResponseController(w).Flush()
	})
}

// sendGatedWhole gathers the chunks for a request that does not stream, and answers on release.
func sendGatedWhole(ctx context.Context, w http.ResponseWriter, head envelope, g *gated.Gate) error {
	head.Object = "chat.completion"
	var text, reasoning strings.Builder
	return g.Drain(ctx, func(chunks []gated.Chunk, last bool) error {
		for _, c := range chunks {
			text.WriteString(c.Text)
			reasoning.WriteString(c.Reasoning)
		}
		if !last {
			return nil
		}
		whole := choice[gatedText]{Message: &gatedText{assistant, text.String(), reasoning.String()}, FinishReason: new(finishStop)}
		sendJSON(w, http.StatusOK, completion[gatedText]{head, []choice[gatedText]{whole}, nil})
		return http.NewResponseController(w).Flush()
	})
}
