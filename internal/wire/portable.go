package wire

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// maxIdle is under the 5 s after which uvicorn and llama.cpp close a connection.
	maxIdle = 4 * time.Second
	// lingerFor is how long the rest of a response may take once its reply is whole.
	lingerFor = time.Second
	// settleFor is how long one connection must stay open after a reply before
	// any is reused sooner. Some servers promise keep-alive and close just after
	// a stream; a request sent in that moment would fail through no fault of theirs.
	settleFor = 50 * time.Millisecond
)

func newHTTPClient(config *tls.Config, keepAlive bool) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			TLSClientConfig:     config,
			DisableCompression:  true,
			DisableKeepAlives:   !keepAlive,
			MaxIdleConnsPerHost: math.MaxInt32,
			IdleConnTimeout:     maxIdle,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// portableTransport has a goroutine for each stream, and times a chunk when it is read.
type portableTransport struct {
	endpoint *Endpoint
	// single serves in place of pooled while the pool may hold an unsettled connection.
	pooled, single *http.Client
	trusted        atomic.Bool
	lastPooled     atomic.Pointer[time.Time]
}

func (t *portableTransport) client() *http.Client {
	if last := t.lastPooled.Load(); last != nil && !t.trusted.Load() && time.Since(*last) < settleFor {
		return t.single
	}
	return t.pooled
}

func (t *portableTransport) send(ctx context.Context, call Call, s *stream) {
	go func() {
		if err := t.exchange(ctx, call, s); err != nil {
			s.arrived(arrivedNow())
			s.broke(err)
		}
	}()
}

func (t *portableTransport) exchange(ctx context.Context, call Call, s *stream) error {
	ctx, cancel := context.WithDeadline(ctx, s.begin())
	defer cancel()
	var connected atomic.Pointer[time.Time]
	var reused atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if reused.Store(info.Reused); !info.Reused {
			connected.Store(new(time.Now()))
		}
	}}
	request := t.endpoint.newRequest(httptrace.WithClientTrace(ctx, trace), t.endpoint.URL, call.Body)
	request.Header.Set("X-Request-Id", call.ID)
	client := t.client()
	response, err := client.Do(request)
	s.reply.Reused, s.reply.Connected = reused.Load(), *cmp.Or(connected.Load(), new(time.Time))
	if err != nil {
		return cmp.Or(ctx.Err(), plainHTTPError(err))
	}
	defer response.Body.Close()
	if s.reply.Reused {
		t.trusted.Store(true)
	}
	s.arrived(arrivedNow())
	s.head(response.StatusCode, response.Header)
	buffer := make([]byte, 4<<10)
	for !s.ended {
		n, err := response.Body.Read(buffer)
		s.arrived(arrivedNow())
		if client == t.pooled && !t.trusted.Load() {
			t.lastPooled.Store(new(time.Now())) // any read may be the one that frees the connection
		}
		s.body(buffer[:n])
		if errors.Is(err, io.EOF) {
			s.end()
		} else if err != nil {
			return cmp.Or(ctx.Err(), plainHTTPError(err))
		}
	}
	if s.reusable() {
		defer time.AfterFunc(lingerFor, cancel).Stop()
		_, _ = io.CopyN(io.Discard, response.Body, keptBodyBytes)
	}
	return nil
}

func (t *portableTransport) close() { t.pooled.CloseIdleConnections() }

// newRequest returns a POST of body, or a GET when there is none.
func (e *Endpoint) newRequest(ctx context.Context, address *url.URL, body []byte) *http.Request {
	request := &http.Request{Method: http.MethodGet, URL: address, Host: e.host(), Header: e.Header.Clone()}
	if body != nil {
		// Without GetBody, net/http cannot send the request a second time.
		request.Method, request.Body, request.ContentLength = http.MethodPost, io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	return request.WithContext(ctx)
}

// plainHTTPError drops the URL, which may hold a key, and marks protocol
// errors, which net/http gives only as text.
func plainHTTPError(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if _, isNetwork := errors.AsType[*net.OpError](err); !isNetwork {
		if text := err.Error(); strings.Contains(text, "malformed") || strings.Contains(text, "chunk") {
			return fmt.Errorf("%w: %w", errBadHTTP, err)
		}
	}
	return err
}
