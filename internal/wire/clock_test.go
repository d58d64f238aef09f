package wire

import (
	"testing"
	"time"
)

func TestStepsOfTheWallClockReachNoRecord(t *testing.T) {
	for _, step := range []time.Duration{time.Hour, -time.Hour, time.Millisecond, -time.Millisecond} {
		now, offset := epoch, 24*time.Hour
		wall := func() int64 { return now.Add(offset).UnixNano() }
		clock := newStampClock(func() (time.Time, int64) { return now, wall() })
		// receive stamps some bytes, and reads them 3 ms later.
		receive := func(stepBetween time.Duration) (came time.Time, got arrival) {
			now = now.Add(time.Second)
			came, stamp := now, wall()
			now, offset = now.Add(3*time.Millisecond), offset+stepBetween
			return came, clock.arrival(stamp)
		}
		if came, got := receive(0); got != (arrival{came, true}) {
			t.Errorf("before a step: %v, want %v", got, came)
		}
		if _, got := receive(step); got != (arrival{at: now}) {
			t.Errorf("across a step of %v: %v, want the time of reading", step, got)
		}
		if came, got := receive(0); got != (arrival{came, true}) {
			t.Errorf("after a step of %v: %v, want %v", step, got, came)
		}
		if got := clock.arrival(0); got != (arrival{at: now}) {
			t.Errorf("without a stamp: %v", got)
		}
	}
}

func TestPauseBetweenClockReadingsIsNoStep(t *testing.T) {
	now, pause := epoch, time.Duration(0)
	clock := newStampClock(func() (time.Time, int64) {
		wall := now.UnixNano()
		now, pause = now.Add(pause), 0
		return now, wall
	})
	came := epoch.Add(time.Second)
	now, pause = came, 5*time.Millisecond
	if got := clock.arrival(came.UnixNano()); got != (arrival{came, true}) {
		t.Errorf("%v, want %v", got, came)
	}
}

func TestPace(t *testing.T) {
	var p pace
	for i, round := range []struct {
		streams, chunks, shared int
		want                    time.Duration
	}{
		{1, 1, 0, 0},
		{100, 1, 0, 100 * pausePerStream},
		{10_000, 1, 0, longestPause},
		{10_000, 1, 1, longestPause / 2},
		{10_000, 9, 9, longestPause / 4},
		{10_000, recoveryChunks, 0, longestPause / 2},
		{10_000, 9 * recoveryChunks, 0, longestPause},
	} {
		if got := p.next(round.streams, round.chunks, round.shared); got != round.want {
			t.Errorf("round %d: %v, want %v", i, got, round.want)
		}
	}
	for range 100 {
		p.next(10_000, 2, 1)
	}
	if got := p.next(10_000, 2, 1); got != 0 {
		t.Errorf("while chunks keep sharing times: %v", got)
	}
	if got := p.next(10_000, 6*recoveryChunks, 0); got != longestPause {
		t.Errorf("after recovering: %v", got)
	}
}
