package api

import (
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"loadcell/internal/measure/wire"
	"loadcell/internal/record"
)

const (
	// patience bounds what should take a moment, however busy the machine.
	patience  = 20 * time.Second
	doneEvent = "data: [DONE]\n\n"
)

var wholeStream = textEvent("a") + textEvent("b") + doneEvent

// TestMain seeds the property tests; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func textEvent(text string) string {
	return `data: {"choices":[{"delta":{"content":"` + text + `"}}]}` + "\n\n"
}

// route is one way to reach a server.
type route struct {
	transport string
	secure    bool
}

// eachRoute takes the routes at once, so that their waits do not add up.
func eachRoute(t *testing.T, test func(t *testing.T, r route)) {
	var routes sync.WaitGroup
	defer routes.Wait()
	for _, transport := range []string{wire.Portable, wire.Kernel} {
		if transport == wire.Kernel && runtime.GOOS != "linux" {
			continue
		}
		routes.Go(func() { t.Run(transport+"/http", func(t *testing.T) { test(t, route{transport, false}) }) })
		routes.Go(func() { t.Run(transport+"/https", func(t *testing.T) { test(t, route{transport, true}) }) })
	}
}

func (r route) server(t *testing.T, handler http.HandlerFunc) record.Variant {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	variant := record.Variant{Transport: r.transport}
	if r.secure {
		server.StartTLS()
		variant.CACert = filepath.Join(t.TempDir(), "ca.pem")
		must(t, os.WriteFile(variant.CACert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	} else {
		server.Start()
	}
	variant.URL = server.URL
	return variant
}

// serve starts a server, and returns a client of it.
func (r route) serve(t *testing.T, handler http.HandlerFunc) *Client {
	variant := r.server(t, handler)
	return connect(t, variant)
}

func connect(t *testing.T, variant record.Variant) *Client {
	t.Helper()
	client, err := NewClient(variant, nil)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func say(w io.Writer, text string) {
	fmt.Fprint(w, text)
	if flusher, ok := w.(http.Flusher); ok {
		flusher.Flush()
	}
}

func drain(r io.Reader) { _, _ = io.Copy(io.Discard, r) }

func smallCall() wire.Call {
	return wire.Call{ID: "id-1", Body: []byte("{}"), Timeout: patience, KeepText: true}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEnd(t *testing.T, reply *wire.Reply, kind record.ErrorKind, message string) {
	t.Helper()
	if reply.ErrorKind != kind || !strings.Contains(reply.Error, message) {
		t.Fatalf("ended as %q (%s), want %q (%s)", reply.ErrorKind, reply.Error, kind, message)
	}
}

var epoch = time.Unix(1_000_000, 0)

// pushed is a stream that is fed by hand, at chosen times.
type pushed struct {
	*decoder
	result *wire.Reply
}

func newPushed(api *Definition, status int) *pushed { return newPushedAs(api, false, status) }

func newPushedAs(api *Definition, whole bool, status int) *pushed {
	p := &pushed{}
	p.decoder = newDecoder(api, whole, smallCall(), func(reply *wire.Reply) {
		if p.result != nil {
			panic("a stream ended twice")
		}
		p.result = reply
	})
	p.Head(status, nil)
	return p
}

func (p *pushed) push(at time.Duration, data string) {
	p.Arrived(wire.Arrival{At: epoch.Add(at), FromKernel: true})
	p.Body([]byte(data))
}

// replyTo returns the reply that a whole body gives.
func replyTo(status int, body string) *wire.Reply {
	p := newPushed(chatAPI, status)
	p.push(0, body)
	p.End()
	return p.result
}

// split cuts data into pieces of 1 to 256 bytes, by the sizes in turn, then the rest.
func split(data string, sizes []byte) (pieces [][]byte) {
	for _, size := range sizes {
		n := min(int(size)+1, len(data))
		pieces = append(pieces, []byte(data[:n]))
		data = data[n:]
	}
	return append(pieces, []byte(data))
}

func eachByte(data string) []byte { return make([]byte, len(data)) }
