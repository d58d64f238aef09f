// Package workload decides what to send and when. It is pure: the same
// workload and key give the same requests, and it reads no clock.
package workload

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"loadcell/internal/record"
)

// Key tells one trial's requests from those of every other. The variants of a
// round share a key, and so get the same requests.
type Key struct {
	// Nonce reaches only the first words of each prompt; the seed fixes the rest.
	Nonce       string
	Round, Step int
	// Attempt changes only the nonce, so a trial that is redone is otherwise the same.
	Attempt int
}

// Item is one request to send.
type Item struct {
	Index int
	// At is when it is due. In a closed loop it is unset.
	At     time.Duration
	Prompt string
	// InputTokens is the length that the prompt was made for.
	InputTokens, OutputTokens int
}

// Generator gives a trial's requests in order.
type Generator struct {
	workload    record.Workload
	calibration record.Calibration
	counter     record.Calibration
	seed, nonce uint64
	// schedule is nil in a closed loop, which never runs out.
	schedule *schedule
	next     int
}

// New returns the generator of one trial.
func New(w record.Workload, key Key, calibration record.Calibration) *Generator {
	trial := fmt.Sprintf("%q %d %d", w.Name, key.Round, key.Step)
	g := &Generator{
		workload: w, calibration: calibration,
		seed:  digest(fmt.Sprintf("seed %d %s", w.Seed, trial)),
		nonce: digest(fmt.Sprintf("nonce %q %s %d", key.Nonce, trial, key.Attempt)),
	}
	if w.Rate > 0 {
		g.schedule = newSchedule(w, rand.NewPCG(g.seed, math.MaxUint64))
	}
	return g
}

// CountedBy makes each item's InputTokens what a server with another
// calibration should count for its prompt.
func (g *Generator) CountedBy(calibration record.Calibration) { g.counter = calibration }

// ID returns a name for the trial's requests that no other trial's have.
func (g *Generator) ID(variant string) string {
	return fmt.Sprintf("%012x", digest(fmt.Sprintf("%d %q", g.nonce, variant))>>16)
}

// Next returns the next request, or false when the schedule has no more.
func (g *Generator) Next() (Item, bool) {
	item := Item{Index: g.next}
	if g.schedule != nil {
		var more bool
		if item.At, more = g.schedule.next(); !more {
			return Item{}, false
		}
	}
	g.next++
	// A generator for each request keeps one request's draws from shifting the next's.
	random := rand.New(rand.NewPCG(g.seed, scramble(uint64(item.Index))))
	item.InputTokens = draw(g.workload.InputTokens, random)
	item.OutputTokens = draw(g.workload.OutputTokens, random)
	words := WordsFor(item.InputTokens, g.calibration)
	item.Prompt = prompt(words, nonceOf(g.nonce, item.Index), random)
	if g.counter.PerWord > 0 {
		item.InputTokens = int(math.Round(g.counter.Overhead + g.counter.PerWord*float64(words)))
	}
	return item, true
}

func draw(length record.Length, random *rand.Rand) int {
	if length.Mean > 0 {
		return int(min(max(math.Round(length.Mean+length.StdDev*random.NormFloat64()), 1), record.MaxTokens))
	}
	return length.Low + random.IntN(length.High-length.Low+1)
}

func digest(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

// scramble spreads neighbouring indexes over the generator's states.
func scramble(index uint64) uint64 { return index * 0x9E3779B97F4A7C15 }
