package drive

import (
	"context"
	"strings"
	"testing"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/wire"
	"loadcell/internal/record"
)

// fewPlaces fails a call at once, as for want of a descriptor, while its places are taken.
type fewPlaces struct {
	Sender
	places chan struct{}
}

func (fewPlaces) Expect(int) {}

func (f fewPlaces) Send(ctx context.Context, call wire.Call, done func(*wire.Reply)) {
	select {
	case f.places <- struct{}{}:
		f.Sender.Send(ctx, call, func(reply *wire.Reply) { <-f.places; done(reply) })
	default:
		done(&wire.Reply{Sent: time.Now(), Completed: time.Now(), ErrorKind: record.ErrClient})
	}
}

func TestStarvationStopsATrialOnlyWhileNothingEnds(t *testing.T) {
	for name, w := range map[string]record.Workload{
		"open":   {Rate: 10, Arrival: quantity.Constant, Duration: seconds(60)},
		"closed": {Concurrency: 4, Duration: seconds(60)},
	} {
		o := run(t, w, fewPlaces{taking(time.Hour), make(chan struct{}, 3)}, 2*time.Hour)
		if o.err == nil || !strings.Contains(o.err.Error(), "with 3 requests in flight") || o.took < starvedFor || o.took > starvedFor+300*ms {
			t.Errorf("%s loop, no answers: ended after %v with %v", name, o.took, o.err)
		}
		if o := run(t, w, fewPlaces{taking(4 * time.Second), make(chan struct{}, 3)}, time.Hour); o.err != nil || o.took < time.Minute-time.Second {
			t.Errorf("%s loop, slow answers: ended after %v with %v", name, o.took, o.err)
		}
	}
}
