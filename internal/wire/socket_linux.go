package wire

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync/atomic"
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
	memory    memoryConn
	decrypter [2][]byte
	upload    *upload
	idleSince time.Time
	held      held
}

func duplicate(fd int) (int, error) {
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	return copied, os.NewSyscallError("dup", err)
}

// seal encrypts the next part of a request, if the connection is encrypted.
func (s *socket) seal(part []byte) []byte {
	if s.tls != nil && len(part) > 0 {
		_, _ = s.tls.Write(part) // a broken session shows when it is read
		part, s.memory.out = s.memory.out, nil
	}
	return part
}

// write sends what the socket takes at once, and returns the rest.
func (s *socket) write(request []byte) (rest []byte) {
	if len(request) == 0 {
		return nil
	}
	switch n, errno := s.transfer(unix.SYS_SENDTO, request, unix.MSG_NOSIGNAL); errno {
	case 0:
		return request[n:]
	case unix.EAGAIN:
		return request
	}
	return nil
}

// transfer sends or receives without blocking. A raw call does not wake the runtime's monitor thread.
func (s *socket) transfer(call uintptr, buffer []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(s.fd), uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)), flags|unix.MSG_DONTWAIT, 0, 0)
	return int(n), errno
}

// tcpInfo returns the kernel's counts for the connection, or nil.
func (s *socket) tcpInfo() *unix.TCPInfo {
	var info unix.TCPInfo
	size := uint32(unix.SizeofTCPInfo)
	if _, _, errno := unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(s.fd), unix.IPPROTO_TCP, unix.TCP_INFO, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0); errno != 0 {
		return nil
	}
	return &info
}

// upload is the writing of a request that its socket could not take at once.
type upload struct {
	file     *os.File
	complete atomic.Bool
}

// startUpload writes the rest through Go's poller, on a second descriptor. The
// socket is read meanwhile, since a server may refuse without reading it all.
func (s *socket) startUpload(rest net.Buffers, after *burst) error {
	fd, err := duplicate(s.fd)
	if err != nil {
		return err
	}
	u := &upload{file: os.NewFile(uintptr(fd), "socket")}
	s.upload = u
	go func() {
		defer u.file.Close()
		after.wait()
		_, err := rest.WriteTo(u.file)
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
	_, errno := s.transfer(unix.SYS_RECVFROM, make([]byte, 1), unix.MSG_PEEK)
	if errno == 0 && s.tls != nil {
		return s.tookTickets()
	}
	return errno == unix.EAGAIN
}

// tookTickets reads what waits, and reports whether that was for the session
// alone. OpenSSL sends its tickets after the handshake, to a connection that may be idle by then.
func (s *socket) tookTickets() bool {
	waiting := make([]byte, 16<<10)
	n, errno := s.transfer(unix.SYS_RECVFROM, waiting, 0)
	if errno != 0 || n == 0 {
		return false
	}
	s.memory.in = waiting[:n]
	s.memory.framing.ended(s.memory.in)
	_, err := s.tls.Read(make([]byte, 1))
	s.memory.in = nil
	return errors.Is(err, errDrained) && s.memory.framing.betweenRecords() && s.isQuiet()
}

func (s *socket) close() { _ = unix.Close(s.fd) }
