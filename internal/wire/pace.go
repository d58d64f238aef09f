package wire

import "time"

const (
	// pausePerStream keeps the pause under the gap between a stream's tokens
	// while all streams together bring under 60,000 chunks a second.
	pausePerStream = 16 * time.Microsecond
	shortestPause  = 100 * time.Microsecond
	longestPause   = 4 * time.Millisecond
	// recoveryChunks with a time of their own undo one halving of the pause.
	recoveryChunks = 2000
)

// pace decides how long the poller lets tokens gather between rounds. Waking up
// costs more than reading, but two chunks that wait in one socket share a time.
// So the pause grows with the number of streams, and shrinks when that happens.
type pace struct {
	// caution is how many times the pause is halved.
	caution float64
}

// next returns the pause after a round that read that many chunks, shared of
// them without a time of their own.
func (p *pace) next(streams, chunks, shared int) time.Duration {
	const mostHalvings = 6
	if shared > 0 {
		p.caution = min(p.caution+1, mostHalvings)
	} else {
		p.caution = max(p.caution-float64(chunks)/recoveryChunks, 0)
	}
	pause := min(time.Duration(streams)*pausePerStream, longestPause) >> int(p.caution+0.5)
	if pause < shortestPause {
		return 0
	}
	return pause
}
