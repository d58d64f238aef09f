package sim

import (
	"net"
	"net/http"
	"sync"
	"time"
)

// Server is an engine that listens on a TCP address.
type Server struct {
	// URL is the base address, such as http://127.0.0.1:8000.
	URL string

	engine  *Engine
	http    *http.Server
	serving sync.WaitGroup
}

// Start serves a new engine on addr; "127.0.0.1:0" picks a free port. The
// server takes connections once Start returns, and the caller must Close it.
func Start(cfg Config, addr string) (*Server, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + listener.Addr().String(), engine: New(cfg)}
	s.http = &http.Server{Handler: s.engine, ReadHeaderTimeout: time.Minute}
	s.serving.Go(func() { _ = s.http.Serve(listener) }) // Serve retries passing errors, and returns on Close
	return s, nil
}

// Close drops every connection and stops the engine. It may be called more than once.
func (s *Server) Close() {
	_ = s.http.Close() // its only error is the listener's, which is closed either way
	s.serving.Wait()
	s.engine.Close()
}
