package drive

import "time"

const (
	// Requests due within burstSpan of the next are built before it is sent, up to
	// burstBytes of them, while there is at least spareTime left to do it in.
	burstSpan  = 50 * time.Millisecond
	burstBytes = 32 << 20
	spareTime  = 5 * time.Millisecond
)

// lookahead builds an open loop's requests in the time before they are due. Built
// one by one, the last of a burst of long prompts would be late by all the others' time.
type lookahead struct {
	trial *Trial
	built []prepared
	bytes int
	ended bool
}

func (l *lookahead) take() (prepared, bool) {
	for !l.ended && (len(l.built) == 0 || l.hasTimeForMore()) {
		next, more := l.trial.prepare()
		if l.ended = !more; more {
			l.built, l.bytes = append(l.built, next), l.bytes+len(next.call.Body)
		}
	}
	if len(l.built) == 0 {
		return prepared{}, false
	}
	next := l.built[0]
	l.built[0] = prepared{}
	l.built, l.bytes = l.built[1:], l.bytes-len(next.call.Body)
	return next, true
}

func (l *lookahead) hasTimeForMore() bool {
	first, last := l.built[0].item.At, l.built[len(l.built)-1].item.At
	return last-first < burstSpan && l.bytes < burstBytes && time.Until(l.trial.Origin.Add(first)) > spareTime
}
