package wire

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Under fewestStreamsToSpare the saving is not worth differing from other clients.
	fewestStreamsToSpare = 64
	// smallBytes is less than a full segment on any real path.
	smallBytes = 1000
	// nearRTTMicros is a round trip during which hardly any token is on its way.
	nearRTTMicros = 1000
	// steadyChunks in a row, of a segment each, come before a stream is put to the test.
	steadyChunks = 3
	// beforeDelayedAck is less than the kernel ever waits to acknowledge by itself.
	beforeDelayedAck = 30 * time.Millisecond
	// At most mostAtRisk tests are open or failed. A server's own stall fails them
	// too, so one failure is forgiven in each forgiveEvery.
	mostAtRisk, forgiveEvery = 8, time.Second
)

// ackThrift halves what a token costs. A read that empties a socket sends an
// acknowledgement there and then, so chunks are read by peeking, left for the
// kernel to acknowledge several at once, and dropped later.
//
// A server that uses Nagle's algorithm waits for each acknowledgement, and would
// be timed wrongly. So each stream must first pass a test: one chunk is held, and
// the next must come unasked. Failing delays that one chunk. To spare even that, no
// timed stream is tested until the server has been seen not to wait, and few may fail.
type ackThrift struct {
	// seenNotWaiting is learned from a call that is not timed, or by chance from the witness.
	seenNotWaiting bool
	witness        *exchange
	open, failures int
	forgivenAt     time.Time
}

type testStage uint8

const (
	untested testStage = iota
	// holding is the read of the chunk that is to be held, and awaiting the time until the next.
	holding
	awaiting
	passed
	failed
)

// ackTest is how far one stream's test has got.
type ackTest struct {
	stage testStage
	// last is the connection's counts after the latest read, by when chunks had come, the last steady of them a segment each.
	last           *unix.TCPInfo
	chunks, steady int
	heldAt         time.Time
}

// sentUnacknowledged reports whether two small segments came between two looks
// at an open connection, while nothing went out. Closing sends what was held.
func sentUnacknowledged(before, after *unix.TCPInfo) bool {
	return before != nil && after != nil && after.State == unix.BPF_TCP_ESTABLISHED && after.Segs_out == before.Segs_out &&
		after.Data_segs_in-before.Data_segs_in >= 2 && after.Bytes_received-before.Bytes_received < smallBytes
}

func (a *ackThrift) mayTest(x *exchange, streams int) bool {
	if !a.seenNotWaiting {
		return x.stream.untimed && a.open+a.failures < mostAtRisk
	}
	if now := x.stream.now.at; a.failures > 0 && now.Sub(a.forgivenAt) >= forgiveEvery {
		a.failures, a.forgivenAt = a.failures-1, now
	}
	return streams >= fewestStreamsToSpare && a.open+a.failures < mostAtRisk
}

// mayHold reports whether the read that is about to be made may leave its bytes in the socket.
func (a *ackThrift) mayHold(x *exchange, streams int) bool {
	if !a.seenNotWaiting {
		if a.witness == nil {
			a.witness = x
		}
		a.seenNotWaiting = a.witness == x && sentUnacknowledged(x.test.last, x.sock.tcpInfo())
	}
	if test := &x.test; test.stage <= holding {
		if test.stage = untested; test.steady >= steadyChunks && a.mayTest(x, streams) {
			test.stage = holding
		}
	}
	return x.test.stage == holding || x.test.stage == awaiting || (x.test.stage == passed && streams >= fewestStreamsToSpare)
}

// afterRead takes a stream's test further, after a read of so many new bytes.
func (a *ackThrift) afterRead(x *exchange, bytes, streams int) {
	switch test := &x.test; {
	case x.stream.ended: // closing sends what was held, which proves nothing
	case test.stage == awaiting:
		a.judge(x, bytes < smallBytes && x.stream.now.at.Sub(test.heldAt) < beforeDelayedAck)
	case test.stage > awaiting:
	case a.mayTest(x, streams) || (a.witness == x && !a.seenNotWaiting):
		before := test.last
		test.look(x.sock.tcpInfo(), x.stream.reply.Chunks)
		// The kernel may have acknowledged the chunk as it came. The next is tried then.
		if test.stage == holding && test.steady > 0 && bytes < smallBytes && test.last.Segs_out == before.Segs_out {
			test.stage, test.heldAt = awaiting, x.stream.now.at
			a.open++
		}
	default:
		*test = ackTest{}
	}
}

// look counts the chunks that came as one segment each from a server that is near. Any other starts the count again.
func (t *ackTest) look(now *unix.TCPInfo, chunks int) {
	if t.last != nil && now != nil && now.Min_rtt <= nearRTTMicros && now.Data_segs_in == t.last.Data_segs_in+1 && chunks == t.chunks+1 {
		t.steady++
	} else {
		t.steady = 0
	}
	t.last, t.chunks = now, chunks
}

func (a *ackThrift) judge(x *exchange, cameUnasked bool) {
	a.open--
	if x.test = (ackTest{stage: failed}); cameUnasked {
		x.test.stage, a.seenNotWaiting = passed, true
	} else {
		a.failures, a.forgivenAt = a.failures+1, x.stream.now.at
	}
}

func (a *ackThrift) forget(x *exchange) {
	if x.test.stage == awaiting {
		if a.open--; x.stream.now.at.Sub(x.test.heldAt) >= beforeDelayedAck {
			a.failures++
		}
	}
	if a.witness == x {
		a.witness = nil
	}
}
