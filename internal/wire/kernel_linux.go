package wire

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"strconv"
	"time"
)

// kernelTransport writes each request on a socket of its own pool, then hands
// the socket to the poller, which reads every reply. A socket has one owner at
// a time: the pool, a sender or the poller.
type kernelTransport struct {
	address string
	tls     *tls.Config
	// head is the start of every request, up to the value of Content-Length.
	head   []byte
	pool   pool
	poller *poller
}

func newKernelTransport(endpoint *Endpoint, config *tls.Config) (transport, error) {
	t := &kernelTransport{address: endpoint.Address()}
	if endpoint.URL.Scheme == "https" {
		t.tls = config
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
	return t, nil
}

func (t *kernelTransport) send(ctx context.Context, call Call, s *stream) {
	request := make([]byte, 0, len(t.head)+len(call.ID)+len(call.Body)+64)
	request = strconv.AppendInt(append(request, t.head...), int64(len(call.Body)), 10)
	request = append(append(request, "\r\nX-Request-Id: "...), call.ID...)
	request = append(append(request, "\r\n\r\n"...), call.Body...)

	sock := t.pool.take()
	if sock == nil {
		go t.connectAndSend(ctx, request, s)
		return
	}
	s.reply.Reused = true
	t.write(ctx, s.begin(), sock, request, s)
}

func (t *kernelTransport) connectAndSend(ctx context.Context, request []byte, s *stream) {
	deadline := s.begin()
	dialing, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	sock, err := dial(dialing, t.address, t.tls)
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
	t.write(ctx, deadline, sock, request, s)
}

// write sends the request without blocking. A failed write is left for the
// poller to find, since the server may have sent the reason before it closed.
func (t *kernelTransport) write(ctx context.Context, deadline time.Time, sock *socket, request []byte, s *stream) {
	if rest := sock.write(request); len(rest) > 0 {
		if err := sock.startUpload(rest); err != nil {
			sock.close()
			s.arrived(arrivedNow())
			s.broke(err)
			return
		}
	}
	t.poller.watch(ctx, deadline, sock, s)
}

func (t *kernelTransport) close() {
	t.poller.close()
	t.pool.close()
}
