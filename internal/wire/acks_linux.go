package wire

import "golang.org/x/sys/unix"

const (
	// Under fewestStreamsToSpare the saving is not worth differing from other clients.
	fewestStreamsToSpare = 64
	// The kernel goes back to prompt acknowledgements after a pause, so it is told again every so many chunks.
	remindEvery = 32
	// smallBytes is less than a full segment on any real path.
	smallBytes = 1000
)

// ackThrift halves the acknowledgements that reading sends, which are a third of
// a token's cost. A server that uses Nagle's algorithm holds each token until
// the last is acknowledged, and would then be timed wrongly. So nothing changes
// until the server has been seen to send two small segments with none between.
type ackThrift struct {
	safe bool
	// witness is the one exchange that is being watched for that, and seen its counts after the last read.
	witness *exchange
	seen    *unix.TCPInfo
}

func tcpInfo(fd int) *unix.TCPInfo {
	info, _ := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO) // without it, nothing is proved
	return info
}

// sentUnacknowledged reports whether two small segments came between two looks
// at an open connection, while nothing went out. Closing sends what was held.
func sentUnacknowledged(before, after *unix.TCPInfo) bool {
	return before != nil && after != nil && after.State == unix.BPF_TCP_ESTABLISHED && after.Segs_out == before.Segs_out &&
		after.Data_segs_in-before.Data_segs_in >= 2 && after.Bytes_received-before.Bytes_received < smallBytes
}

func (a *ackThrift) beforeRead(x *exchange, streams int) {
	switch {
	case a.safe:
		if streams >= fewestStreamsToSpare && x.stream.reply.Chunks%remindEvery == 1 {
			_ = unix.SetsockoptInt(x.sock.fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 0) // only a saving
		}
	case a.witness == nil:
		a.witness, a.seen = x, nil
	case a.witness == x:
		a.safe = sentUnacknowledged(a.seen, tcpInfo(x.sock.fd))
	}
}

func (a *ackThrift) afterRead(x *exchange) {
	if !a.safe && a.witness == x {
		a.seen = tcpInfo(x.sock.fd)
	}
}

func (a *ackThrift) forget(x *exchange) {
	if a.witness == x {
		a.witness = nil
	}
}
