package drive

import (
	"context"
	"sync"
	"testing"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/wire"
	"loadcell/internal/record"
)

// namingSender counts the calls of each conversation.
type namingSender struct {
	fakeSender
	mu    sync.Mutex
	calls map[wire.Conversation]int
}

func (s *namingSender) Send(ctx context.Context, call wire.Call, done func(*wire.Reply)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[call.Conversation]++
	s.fakeSender.Send(ctx, call, done)
}

func TestTrialsWithTheSameIDShareNoConversation(t *testing.T) {
	sender := &namingSender{fakeSender: *taking(ms), calls: map[wire.Conversation]int{}}
	for range 2 {
		run(t, record.Workload{Concurrency: 2, Requests: 4, Turns: quantity.FixedLength(3)}, sender, time.Hour)
	}
	for c, calls := range sender.calls {
		if calls != 3 || c.Series == 0 {
			t.Errorf("%+v had %d calls", c, calls)
		}
	}
	if len(sender.calls) != 8 {
		t.Errorf("there were %d conversations", len(sender.calls))
	}
}
