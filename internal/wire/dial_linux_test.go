package wire

import (
	"crypto/tls"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
)

func TestOnlyAResumedSessionDoesWithoutThePostQuantumExchange(t *testing.T) {
	const hybrid, classical = tls.X25519MLKEM768, tls.X25519
	var changed atomic.Bool
	forgetful := &tls.Config{}
	forgetful.WrapSession = forgetful.EncryptTicket
	forgetful.UnwrapSession = func(ticket []byte, state tls.ConnectionState) (*tls.SessionState, error) {
		if changed.Load() {
			ticket = nil
		}
		return forgetful.DecryptTicket(ticket, state)
	}
	stricter := &tls.Config{}
	stricter.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if changed.Load() && !slices.Contains(hello.SupportedCurves, hybrid) {
			return nil, errors.New("no exchange in common")
		}
		return nil, nil // that keeps the server's own configuration
	}
	for name, c := range map[string]struct {
		server *tls.Config
		want   []tls.CurveID
	}{
		"resumes":         {nil, []tls.CurveID{hybrid, hybrid, classical, classical, classical}},
		"does not resume": {&tls.Config{SessionTicketsDisabled: true}, slices.Repeat([]tls.CurveID{hybrid}, 5)},
		"insists on it":   {&tls.Config{CurvePreferences: []tls.CurveID{hybrid}}, slices.Repeat([]tls.CurveID{hybrid}, 5)},
		"has none":        {&tls.Config{MaxVersion: tls.VersionTLS12}, slices.Repeat([]tls.CurveID{classical}, 5)},
		"comes to insist": {stricter, []tls.CurveID{hybrid, hybrid, classical, hybrid, hybrid}},
		"stops resuming":  {forgetful, []tls.CurveID{hybrid, hybrid, classical, classical, hybrid}},
	} {
		t.Run(name, func(t *testing.T) {
			exchanged := make(chan tls.CurveID, 1)
			client := connect(t, route{Kernel, true}.serverWith(t, c.server, func(w http.ResponseWriter, q *http.Request) {
				exchanged <- q.TLS.CurveID
				w.Header().Set("Connection", "close")
				serveStream(w, q)
			}))
			for i, want := range c.want {
				changed.Store(i >= 3)
				wantEnd(t, client.Do(t.Context(), smallCall()), "", "")
				if got := <-exchanged; got != want {
					t.Errorf("connection %d used %v, want %v", i, got, want)
				}
				client.transport.(*kernelTransport).dialer.trying.Wait()
			}
		})
	}
}
