package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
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
	if no := readProviderBody(w, r, &chunks, true); no != nil {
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

// readProviderBody decodes a JSON body. If strict, unknown keys are refused.
func readProviderBody[T any](w http.ResponseWriter, r *http.Request, into *T, strict bool) *refusal {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refuse(http.StatusRequestEntityTooLarge, "The request body is over the limit of %d MiB.", maxBodyBytes>>20)
	}
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err == nil && strict {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(into)
	}
	if err != nil {
		return refuse(http.StatusBadRequest, "Invalid request body: %v.", err)
	}
	return nil
}
