package drive

import (
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/workload"
	"loadcell/internal/record"
)

func TestUsersKeepOnePaceFromStartToEnd(t *testing.T) {
	for _, think := range []quantity.Pause{quantity.FixedPause(seconds(4)), {Low: seconds(1), High: seconds(7)}, {ExpMean: seconds(4)}} {
		for _, turns := range []int{1, 3, 20} {
			w := record.Workload{Concurrency: 400, Duration: seconds(20), Turns: quantity.FixedLength(turns), ThinkTime: think}
			o := run(t, w, &steady{delay: 10 * ms}, time.Hour)
			for from := 0.0; from < 20; from += 2 {
				if n := o.sentIn(from, from+2); n < 155 || n > 245 {
					t.Errorf("%v, %d turns: %d requests in the 2 s from %g s, want about 200", think, turns, n, from)
				}
			}
		}
	}
}

func TestUsersAreOnEveryTurnAtOnce(t *testing.T) {
	w := record.Workload{Concurrency: 60, Warmup: seconds(12), Duration: seconds(18), Turns: quantity.FixedLength(3), ThinkTime: quantity.FixedPause(seconds(6))}
	var byCycle [3][3]int
	for _, r := range run(t, w, &steady{delay: ms}, time.Hour).records {
		if cycle := int(r.AdmittedS/6) - 2; cycle >= 0 && cycle < 3 {
			byCycle[cycle][r.Turn.Value]++
		}
	}
	for _, byTurn := range byCycle {
		if min(byTurn[0], byTurn[1], byTurn[2]) < 17 {
			t.Errorf("requests by turn: %v, want about 20 each", byTurn)
		}
	}
}

func TestAUserThinksAfterAConversationAndAfterAFailure(t *testing.T) {
	w := record.Workload{Concurrency: 1, Requests: 2, Turns: quantity.FixedLength(2), ThinkTime: quantity.FixedPause(seconds(2))}
	var trial *Trial
	o := run(t, w, &steady{delay: time.Second}, time.Hour, func(running *Trial) { trial = running })
	if o.wantSentAt(t, 0, 3, 6, 9); o.took != 10*time.Second || trial.MostTurns() != 2 || trial.Taken() != 2 {
		t.Errorf("took %v, for %d conversations of %d turns", o.took, trial.Taken(), trial.MostTurns())
	}
	run(t, w, &steady{delay: time.Second, kind: record.ErrHTTPStatus}, time.Hour).wantSentAt(t, 0, 3)
}

func TestUsersWhoDoNotThinkStartOverHalfTheWarmup(t *testing.T) {
	o := run(t, record.Workload{Concurrency: 8, Warmup: seconds(8), Duration: seconds(1)}, &steady{delay: time.Minute}, time.Hour, withoutTail)
	for from := 0.0; from < 4; from += 0.5 {
		if n := o.sentIn(from, from+0.5); n != 1 {
			t.Errorf("%d users started in the half second from %g s", n, from)
		}
	}
}

func TestShardsStartTheUsersAsOneClientWould(t *testing.T) {
	w := record.Workload{Concurrency: 7, Requests: 7, ThinkTime: quantity.Pause{Low: seconds(7), High: seconds(7.001)}}
	whole := run(t, w, &steady{delay: time.Minute}, time.Hour).records
	for index := range 3 {
		for _, r := range run(t, w, &steady{delay: time.Minute}, time.Hour, func(trial *Trial) { trial.Shard = record.Shard{Index: index, Count: 3} }).records {
			if r.ScheduledS != whole[r.Index].ScheduledS || math.Floor(r.AdmittedS) != float64(r.Index) {
				t.Errorf("user %d starts at %g s in a shard, and at %g s alone", r.Index, r.AdmittedS, whole[r.Index].AdmittedS)
			}
		}
	}
}

type conversationFunc func(workload.Reply) workload.Sequel

func (f conversationFunc) Next(reply workload.Reply) workload.Sequel { return f(reply) }

func TestAConversationMayBranchAndKeepsItsPlaceUntilItIsOver(t *testing.T) {
	var ended atomic.Int64
	join := conversationFunc(func(workload.Reply) workload.Sequel { return workload.Sequel{Over: ended.Add(1) == 2} })
	branch := func(turn int, after time.Duration) workload.Turn {
		return workload.Turn{After: after, Make: func() workload.Item { return workload.Item{Turn: turn, Conversation: join} }}
	}
	fork := conversationFunc(func(workload.Reply) workload.Sequel {
		return workload.Sequel{Turns: []workload.Turn{branch(1, time.Second), branch(2, 2*time.Second)}}
	})
	w := record.Workload{Rate: 1, Arrival: quantity.Constant, Concurrency: 1, Requests: 1}
	o := run(t, w, &steady{delay: 3 * time.Second}, time.Hour, func(trial *Trial) {
		trial.ahead.built = []prepared{trial.build(workload.Item{Conversation: fork})}
	})
	var sent []float64
	for _, r := range o.records {
		sent = append(sent, r.AdmittedS)
	}
	if want := []float64{0, 4, 5, 8}; !slices.Equal(sent, want) || o.peak != 2 {
		t.Errorf("sent at %v with %d in flight, want %v with 2", sent, o.peak, want)
	}
}
