package sim

import (
	"bytes"
	"time"
)

// unfinishedJSON is a payload cut off inside a string.
const unfinishedJSON = `{"choices":[{"index":0,"delta":{"content":"`

// misbehave acts out the fault that is due halfway through a reply, if any,
// and reports whether the reply goes on.
func (r *reply) misbehave() bool {
	switch r.fault {
	case FaultMalformed:
		r.addEvent([]byte(unfinishedJSON))
		return true
	case FaultErrorFrame:
		r.addEvent(encode(simulatedFailure()))
		if r.stream {
			r.addEvent([]byte(endMarker))
		}
	case FaultTruncate:
	case FaultReset:
		r.out.reset()
	case FaultStall:
		if r.out.flush() {
			<-r.out.gone
		}
	case FaultEndlessLine:
		r.sendEndlessLine()
	case FaultNeverEnd:
		r.sendEndlessTokens()
	default:
		return true
	}
	return false
}

// sendEndlessLine pauses between writes, so that it neither spins nor stops virtual time.
func (r *reply) sendEndlessLine() {
	if r.stream {
		r.out.pending = append(r.out.pending, "data: "...)
	}
	r.out.pending = append(r.out.pending, unfinishedJSON...)
	filler := bytes.Repeat([]byte("x"), flushBytes)
	for r.out.flush() && sleep(time.Millisecond, r.out.gone) {
		r.out.pending = append(r.out.pending, filler...)
	}
}

// sendEndlessTokens sends the rest of the reply, and then goes on without the scheduler.
func (r *reply) sendEndlessTokens() {
	if !r.sendTokens(r.outputTokens/2, r.outputTokens) {
		return
	}
	for i := r.outputTokens; r.out.flush() && sleep(r.pace, r.out.gone); i++ {
		r.addToken(i)
	}
}
