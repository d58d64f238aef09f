package drive

import (
	"context"
	"time"

	"loadcell/internal/wire"
)

// goesOn reports whether a conversation has another turn to send, after that reply.
func (t *Trial) goesOn(last prepared, reply *wire.Reply) bool {
	w := &t.Workload
	pastWindow := w.IsTimed() && reply.Completed.Add(time.Duration(w.ThinkTime)).Sub(t.Origin) >= time.Duration(w.Warmup+w.Duration)
	return last.item.Turn+1 < last.item.Turns && reply.ErrorKind == "" && !pastWindow
}

// nextTurn sends the server's own answer back to it, with more to say, after the think time.
func (t *Trial) nextTurn(ctx context.Context, last prepared, reply *wire.Reply) {
	next, due := t.build(t.Items.Follow(last.item, string(reply.Answer))), reply.Completed.Add(time.Duration(t.Workload.ThinkTime))
	select {
	case <-time.After(time.Until(due)):
		t.send(ctx, next, due, 0)
	case <-ctx.Done():
	}
}
