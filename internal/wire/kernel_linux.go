package wire

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"loadcell/internal/alarm"
)

// kernelTransport writes each request on a socket of its own pool, then hands
// the socket to the poller, which reads every reply. A socket has one owner at
// a time: the pool, a sender or the poller.
type kernelTransport struct {
	dialer dialer
	// head is the start of every request, up to the value of Content-Length.
	head   []byte
	pool   pool
	bursts bursts
	poller *poller
	// end ends the connecting that is done ahead.
	end        context.CancelFunc
	connecting sync.WaitGroup
}

func newKernelTransport(endpoint *Endpoint, config *tls.Config) (transport, error) {
	t := &kernelTransport{dialer: dialer{address: endpoint.Address()}, bursts: bursts{sleepUntil: alarm.SleepUntil}}
	if endpoint.URL.Scheme == "https" {
		t.dialer.full = config
	}
	var head bytes.Buffer
	fmt.Fprintf(&head, "POST %s HTTP/1.1\r\nHost: %s\r\n", endpoint.URL.RequestURI(), endpoint.host())
	if err := endpoint.Header.WriteSubset(&head, map[string]bool{"Host": true}); err != nil {
		return nil, err
	}
	t.head = append(head.Bytes(), "Content-Length: "...)
	var err error
	if t.poller, err = newPoller(&t.pool); err != nil {
		return nil, fmt.Errorf("the kernel's receive times are not available: %w", err)
	}
	t.dialer.open, t.end = context.WithCancel(context.Background())
	return t, nil
}

// openingBytes of a body are written with the request's head.
const openingBytes = 16 << 10

// outgoing is a request on its way to a socket.
type outgoing struct {
	// rest is what follows the opening of a long body; it is not copied.
	opening, rest []byte
	stream        *stream
	// burst is nil for a request that is due alone.
	burst *burst
}

func (t *kernelTransport) send(ctx context.Context, call Call, s *stream) {
	split := min(len(call.Body), openingBytes)
	opening := make([]byte, 0, len(t.head)+len(call.ID)+split+64)
	opening = strconv.AppendInt(append(opening, t.head...), int64(len(call.Body)), 10)
	opening = append(append(opening, "\r\nX-Request-Id: "...), call.ID...)
	opening = append(append(opening, "\r\n\r\n"...), call.Body[:split]...)
	request := outgoing{opening: opening, rest: call.Body[split:], stream: s, burst: t.bursts.join(call.MoreDue)}

	sock := t.pool.take()
	if sock == nil {
		go t.connectAndSend(ctx, request)
		return
	}
	s.reply.Reused = true
	t.write(ctx, s.begin(), sock, request)
}

func (t *kernelTransport) connectAndSend(ctx context.Context, request outgoing) {
	s := request.stream
	deadline := s.begin()
	dialing, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	sock, err := t.dialer.dial(dialing)
	if err != nil {
		// A socket's own deadline can fire a moment before the context's.
		if !time.Now().Before(deadline) {
			err = context.DeadlineExceeded
		}
		s.arrived(arrivedNow())
		s.broke(cmp.Or(dialing.Err(), err))
		return
	}
	s.reply.Connected = time.Now()
	t.write(ctx, deadline, sock, request)
}

// write sends the request without blocking. A failed write is left for the
// poller to find, since the server may have sent the reason before it closed.
func (t *kernelTransport) write(ctx context.Context, deadline time.Time, sock *socket, request outgoing) {
	opening, rest := sock.write(sock.seal(request.opening)), sock.seal(request.rest)
	if request.burst.began(); request.burst == nil && len(opening) == 0 {
		rest = sock.write(rest)
	}
	if len(opening)+len(rest) > 0 {
		if err := sock.startUpload(net.Buffers{opening, rest}, request.burst); err != nil {
			sock.close()
			request.stream.arrived(arrivedNow())
			request.stream.broke(err)
			return
		}
	}
	t.poller.watch(ctx, deadline, sock, request.stream)
}

// expect leaves a failure to connect for the call itself to meet and record.
func (t *kernelTransport) expect(calls int) {
	for range t.pool.lacking(calls) {
		t.connecting.Go(func() {
			dialing, cancel := context.WithTimeout(t.dialer.open, expectedWithin)
			defer cancel()
			if sock, err := t.dialer.dial(dialing); err == nil {
				t.pool.put(sock, false)
			}
		})
	}
}

func (t *kernelTransport) close() {
	t.end()
	t.connecting.Wait()
	t.dialer.wait()
	t.poller.close()
	t.pool.close()
}
