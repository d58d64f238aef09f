package wire

import (
	"cmp"

	"golang.org/x/sys/unix"
)

const (
	// mostUnacknowledged is the smallest window, in segments, that a sender shrinks to without a loss: BBR's.
	mostUnacknowledged = 4
	// mostHeldBytes bounds the kernel memory that a stream ties up, and keeps its window open.
	mostHeldBytes = 3 << 10
	// roomyBufferBytes keeps held bytes from narrowing the window, which would put the kernel's own acknowledgement off.
	roomyBufferBytes = 128 << 10
)

// held is what has been read from a socket by peeking, and is still in its queue.
type held struct {
	bytes int
	// The kernel acknowledges by itself once over segmentBytes have come since it last did.
	segmentBytes, bytesSinceAck, chunksSinceAck int
	// skipped says that a peek starts after what is held, as it can from Linux 6.9.
	prepared, skipped bool
}

// repeated returns how many bytes at the start of the next peek were read before.
func (h *held) repeated() int {
	if h.skipped {
		return 0
	}
	return h.bytes
}

// prepareToHold must come before a read that holds. What it sets only saves time, so it may fail.
func (s *socket) prepareToHold() {
	if h := &s.held; !h.prepared {
		// The kernel doubles what it is given. A buffer that has grown by itself must not shrink under its window.
		if size, err := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVBUF); err == nil && size < 2*roomyBufferBytes {
			_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVBUF, roomyBufferBytes)
		}
		h.prepared, h.skipped = true, unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_PEEK_OFF, 0) == nil
	}
}

// noteHeld counts a read that held, and drops what is held if the server is due an acknowledgement.
func (s *socket) noteHeld(bytes, chunks int) error {
	h := &s.held
	// The kernel's figure follows the largest segment.
	if bytes > h.segmentBytes {
		info := s.tcpInfo()
		if info == nil {
			return s.dropHeld()
		}
		h.segmentBytes = int(info.Rcv_mss)
	}
	h.bytesSinceAck, h.chunksSinceAck = h.bytesSinceAck+bytes, h.chunksSinceAck+max(chunks, 1)
	switch acknowledged := h.bytesSinceAck > h.segmentBytes; {
	case h.bytes >= mostHeldBytes:
		return s.dropHeld()
	// Dropping just after the kernel's own acknowledgement sends none, so it is done at the last one that has room.
	case acknowledged && h.skipped && h.bytes+h.bytesSinceAck < mostHeldBytes:
		h.bytesSinceAck, h.chunksSinceAck = 0, 0
	case acknowledged || h.chunksSinceAck >= mostUnacknowledged:
		return s.dropHeld()
	}
	return nil
}

// dropHeld takes what is held out of the queue without copying it, and so acknowledges it.
func (s *socket) dropHeld() error {
	h := &s.held
	if h.bytes == 0 {
		return nil
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(s.fd), 0, uintptr(h.bytes), unix.MSG_TRUNC|unix.MSG_DONTWAIT, 0, 0)
	if int(n) != h.bytes {
		return cmp.Or(errno, unix.EIO)
	}
	h.bytes, h.bytesSinceAck, h.chunksSinceAck = 0, 0, 0
	return nil
}
