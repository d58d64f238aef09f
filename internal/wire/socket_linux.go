package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socket is a TCP connection that Go's poller does not know of, so that a
// token's arrival wakes nothing.
type socket struct {
	fd int
	// tls, when set, encrypts into and decrypts out of memory.
	tls       *tls.Conn
	memory    *memoryConn
	upload    *upload
	idleSince time.Time
}

// dial lets the standard library resolve, connect and shake hands, then takes
// the descriptor from it.
func dial(ctx context.Context, address string, config *tls.Config) (*socket, error) {
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) {
			// If this fails, chunks get their read times and the records say so.
			_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
		})
	}}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	sock := &socket{}
	if config != nil {
		sock.memory = &memoryConn{Conn: conn}
		sock.tls = tls.Client(sock.memory, config)
		if err := sock.tls.HandshakeContext(ctx); err != nil {
			return nil, err
		}
		sock.memory.detached = true
	}
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return nil, err
	}
	controlErr := raw.Control(func(fd uintptr) { sock.fd, err = duplicate(int(fd)) })
	return sock, cmp.Or(controlErr, err)
}

func duplicate(fd int) (int, error) {
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	return copied, os.NewSyscallError("dup", err)
}

// write sends what the socket takes at once, and returns the rest.
func (s *socket) write(request []byte) (rest []byte) {
	if s.tls != nil {
		_, _ = s.tls.Write(request) // a broken session shows when it is read
		request, s.memory.out = s.memory.out, nil
	}
	n, err := unix.SendmsgN(s.fd, request, nil, nil, unix.MSG_NOSIGNAL)
	switch {
	case err == nil:
		return request[n:]
	case errors.Is(err, unix.EAGAIN):
		return request
	}
	return nil
}

// upload is the writing of a request that its socket could not take at once.
type upload struct {
	file     *os.File
	complete atomic.Bool
}

// startUpload writes the rest through Go's poller, on a second descriptor. The
// socket is read meanwhile, since a server may refuse without reading it all.
func (s *socket) startUpload(rest []byte) error {
	fd, err := duplicate(s.fd)
	if err != nil {
		return err
	}
	u := &upload{file: os.NewFile(uintptr(fd), "socket")}
	s.upload = u
	go func() {
		defer u.file.Close()
		_, err := u.file.Write(rest)
		u.complete.Store(err == nil)
	}()
	return nil
}

// endUpload stops any writing, and reports whether the whole request went out.
func (s *socket) endUpload() bool {
	u := s.upload
	if u == nil {
		return true
	}
	s.upload = nil
	_ = u.file.Close()
	return u.complete.Load()
}

// isQuiet reports whether an idle connection is open and has nothing to say.
func (s *socket) isQuiet() bool {
	_, _, err := unix.Recvfrom(s.fd, make([]byte, 1), unix.MSG_PEEK|unix.MSG_DONTWAIT)
	return errors.Is(err, unix.EAGAIN)
}

func (s *socket) close() { _ = unix.Close(s.fd) }

// receiver reads sockets into one buffer that they all share.
type receiver struct {
	buffer  [64 << 10]byte
	vector  unix.Iovec
	message unix.Msghdr
	control struct {
		header unix.Cmsghdr
		stamp  unix.Timespec
	}
}

// receive returns what waits in a socket, and the wall time in nanoseconds at
// which the last of it arrived, or 0. Nothing waiting is no error.
func (r *receiver) receive(fd int) (data []byte, stamp int64, err error) {
	r.vector.Base = &r.buffer[0]
	r.vector.SetLen(len(r.buffer))
	r.message = unix.Msghdr{Iov: &r.vector, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&r.control))}
	r.message.SetControllen(int(unsafe.Sizeof(r.control)))
	// The call cannot block, and a raw one skips the scheduler's bookkeeping.
	n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(&r.message)), unix.MSG_DONTWAIT)
	switch {
	case errno == unix.EAGAIN || errno == unix.EINTR:
		return nil, 0, nil
	case errno != 0:
		return nil, 0, errno
	case n == 0:
		return nil, 0, io.EOF
	}
	if header := &r.control.header; r.message.Controllen > 0 && header.Level == unix.SOL_SOCKET && header.Type == unix.SCM_TIMESTAMPNS {
		stamp = r.control.stamp.Nano()
	}
	return r.buffer[:n], stamp, nil
}

// memoryConn is the connection under a TLS session: the real one for the
// handshake, and once detached a pair of buffers.
type memoryConn struct {
	net.Conn
	detached bool
	in, out  []byte
}

// errDrained is temporary, so crypto/tls keeps a partial record and can be read again.
var errDrained error = unix.EAGAIN

func (c *memoryConn) Read(p []byte) (int, error) {
	if !c.detached {
		return c.Conn.Read(p)
	}
	if len(c.in) == 0 {
		return 0, errDrained
	}
	n := copy(p, c.in)
	c.in = c.in[n:]
	return n, nil
}

func (c *memoryConn) Write(p []byte) (int, error) {
	if !c.detached {
		return c.Conn.Write(p)
	}
	c.out = append(c.out, p...)
	return len(p), nil
}
