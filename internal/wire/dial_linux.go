package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// lightTrialWithin is how long the trial of a light handshake may take.
const lightTrialWithin = 5 * time.Second

// dialer makes the connections to one server.
//
// A post-quantum key share doubles a handshake's cost, and is so long that the
// kernel takes the connection for one of large segments and leaves acknowledging
// its chunks to us. A resumed session's keys already depend on the first session's
// exchange, so a server that resumes gets light handshakes, without that share.
type dialer struct {
	address string
	// full is nil without TLS.
	full *tls.Config
	// light is set while the server is known to resume with it.
	light atomic.Pointer[tls.Config]
	// The light handshake is tried once, on a connection that no request waits for.
	tried  sync.Once
	trying sync.WaitGroup
	// open ends when the transport is closed, and with it all connecting that no request waits for.
	open context.Context
}

func (d *dialer) dial(ctx context.Context) (*socket, error) {
	light := d.light.Load()
	sock, err := dial(ctx, d.address, cmp.Or(light, d.full))
	if err != nil && light != nil {
		d.light.Store(nil)
		// Our choice of handshake must not count as the server's failure. Any other error does.
		if isAlert(err) {
			return d.dial(ctx)
		}
	}
	if err != nil || d.full == nil {
		return sock, err
	}
	if session := sock.tls.ConnectionState(); !session.DidResume {
		d.light.Store(nil)
	} else if !slices.Contains(classicalCurves, session.CurveID) {
		d.tried.Do(func() { d.trying.Go(d.tryLight) })
	}
	return sock, nil
}

// isAlert reports whether a server refused a handshake in TLS's own words.
func isAlert(err error) bool {
	refusal, ok := errors.AsType[*net.OpError](err)
	return ok && refusal.Op == "remote error"
}

// wait returns once the trial of a light handshake has ended, and lets none begin.
func (d *dialer) wait() {
	d.tried.Do(func() {})
	d.trying.Wait()
}

var classicalCurves = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}

func (d *dialer) tryLight() {
	light := d.full.Clone()
	light.CurvePreferences = classicalCurves
	ctx, cancel := context.WithTimeout(d.open, lightTrialWithin)
	defer cancel()
	if sock, err := dial(ctx, d.address, light); err == nil {
		defer sock.close()
		if sock.tls.ConnectionState().DidResume {
			d.light.Store(light)
		}
	}
}

// dial lets the standard library resolve, connect and shake hands, then takes
// the descriptor from it.
func dial(ctx context.Context, address string, config *tls.Config) (*socket, error) {
	stamping := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) {
			// If this fails, chunks get their read times and the records say so.
			_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
		})
	}}
	conn, err := stamping.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	sock := &socket{}
	if config != nil {
		sock.memory = memoryConn{Conn: conn}
		sock.tls = tls.Client(&sock.memory, config)
		if err := sock.tls.HandshakeContext(ctx); err != nil {
			return nil, err
		}
		sock.memory.detached, sock.decrypter = true, decrypterOf(sock.tls)
	}
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return nil, err
	}
	controlErr := raw.Control(func(fd uintptr) { sock.fd, err = duplicate(int(fd)) })
	return sock, cmp.Or(controlErr, err)
}
