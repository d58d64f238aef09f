package sim

import (
	"encoding/json"
	"net/http"
)

func (p *Provider) routes() http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, serve func(http.ResponseWriter, *http.Request) *refusal) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if no := serve(w, r); no != nil {
				no.send(w)
			}
		})
	}
	mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		sendJSON(w, http.StatusOK, json.RawMessage(
			`{"object":"list","data":[{"id":"`+providerModel+`","object":"model","owned_by":"loadcell"}]}`))
	})
	handle("POST /v1/chat/completions", p.serveChat)
	handle("PUT /replies/{key}", p.serveHold)
	handle("POST /replies/{key}/chunks", p.serveChunks)
	handle("GET /replies/{key}", p.control(func(*Gate, *http.Request) error { return nil }))
	handle("POST /replies/{key}/wait", p.control(func(g *Gate, r *http.Request) error { return g.Wait(r.Context()) }))
	handle("POST /replies/{key}/release", p.control(func(g *Gate, _ *http.Request) error { g.Release(); return nil }))
	handle("DELETE /replies/{key}", p.control(func(g *Gate, _ *http.Request) error { g.Drop(); return nil }))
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
	var chunks []Chunk
	if no := readBody(w, r, &chunks, true); no != nil {
		return no
	}
	return p.control(func(g *Gate, _ *http.Request) error { return g.Send(chunks...) })(w, r)
}

// control acts on the gate that the path names, and answers with its state.
func (p *Provider) control(act func(*Gate, *http.Request) error) func(http.ResponseWriter, *http.Request) *refusal {
	return func(w http.ResponseWriter, r *http.Request) *refusal {
		g, err := p.gate(r.PathValue("key"))
		if err != nil {
			return refuse(http.StatusNotFound, "%v; create it with PUT /replies/KEY.", err)
		}
		if err := act(g, r); err != nil {
			return refuse(http.StatusConflict, "%v.", err)
		}
		sendJSON(w, http.StatusOK, g.State())
		return nil
	}
}
