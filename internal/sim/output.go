package sim

import (
	"crypto/tls"
	"net"
	"net/http"
	"time"
)

// flushBytes bounds what is gathered for a reader that has fallen behind.
const flushBytes = 64 << 10

// output carries a reply's bytes to the client, and is where faults of delivery happen.
type output struct {
	w         http.ResponseWriter
	gone      <-chan struct{} // closed when the client leaves or the engine closes
	fault     FaultKind
	dripDelay time.Duration

	pending []byte
	broken  bool
}

func (o *output) full() bool { return len(o.pending) >= flushBytes }

// flush sends what is pending, unless the reply is being held back for a
// burst. It reports whether the client is still there.
func (o *output) flush() bool {
	if o.fault != FaultBurst {
		o.release()
	}
	return !o.broken
}

// release sends what is pending, and the header if that has not gone yet.
func (o *output) release() {
	data := o.pending
	o.pending = o.pending[:0]
	for o.fault == FaultDrip && len(data) > 1 && !o.broken {
		o.write(data[:1])
		data = data[1:]
		o.broken = o.broken || !sleep(o.dripDelay, o.gone)
	}
	o.write(data)
}

func (o *output) write(data []byte) {
	if o.broken {
		return
	}
	_, err := o.w.Write(data)
	o.broken = err != nil || http.NewResponseController(o.w).Flush() != nil
}

// reset sends what is pending and drops the connection: with a TCP reset
// where there is a socket to take over, else by aborting the stream.
func (o *output) reset() {
	o.release()
	o.broken = true
	conn, _, err := http.NewResponseController(o.w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // fails only if the client has left already
	}
	_ = conn.Close()
}
