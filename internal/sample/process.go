package sample

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"loadcell/internal/record"
)

// cpuWindow is the least span behind a CPU percentage. Even a nanosecond CPU
// clock moves only at scheduler ticks, 1 to 10 ms apart, while its process runs
// on another core, so a shorter span would swing between 0 and several cores.
const cpuWindow = 50 * time.Millisecond

var errNoProcess = errors.New("no such process is running; check the id with ps")

// tree is a system's way to follow a process and its descendants.
type tree interface {
	// measure notes the root's exit once, and goes on with what outlives it.
	measure(notes Notes) (usage, error)
	close()
}

// usage is a tree at one moment. CPU and disk are running totals from an
// arbitrary start, and never go down.
type usage struct {
	processes                     int
	cpu                           time.Duration
	rssBytes, anonBytes           record.Maybe[int64]
	diskReadBytes, diskWriteBytes record.Maybe[int64]
}

// Process returns a source for the process pid and all its descendants.
func Process(pid int) (Source, error) {
	if pid <= 0 || pid > math.MaxInt32 {
		return nil, fmt.Errorf("process %d: %w", pid, errNoProcess)
	}
	t, err := openTree(pid)
	if err != nil {
		return nil, fmt.Errorf("process %d: %w", pid, err)
	}
	return &processSource{tree: t}, nil
}

type processSource struct {
	tree                     tree
	cpu, diskRead, diskWrite sinceFirst
	cpuRate                  trailingRate
	finished                 bool
}

func (p *processSource) Name() string         { return "process" }
func (p *processSource) Floor() time.Duration { return 0 }

func (p *processSource) Close() error {
	p.tree.close()
	return nil
}

func (p *processSource) Read(_ context.Context, notes Notes) (record.Sample, error) {
	if p.finished {
		return record.Sample{}, ErrFinished
	}
	now, err := p.tree.measure(notes)
	if err != nil {
		return record.Sample{}, err
	}
	p.finished = now.processes == 0
	sample := record.Sample{
		ServerProcesses:   record.Some(now.processes),
		ServerCPUS:        record.Some(time.Duration(p.cpu.of(record.Some(int64(now.cpu))).Value).Seconds()),
		ServerRSSMB:       megabytes(now.rssBytes),
		ServerRSSAnonMB:   megabytes(now.anonBytes),
		ServerDiskReadMB:  megabytes(p.diskRead.of(now.diskReadBytes)),
		ServerDiskWriteMB: megabytes(p.diskWrite.of(now.diskWriteBytes)),
	}
	if now.anonBytes.Known {
		sample.ServerRSSFileMB = megabytes(record.Some(now.rssBytes.Value - now.anonBytes.Value))
	}
	if !p.finished {
		sample.ServerCPUPct = p.cpuRate.percent(time.Now(), now.cpu)
	}
	return sample, nil
}

func megabytes(bytes record.Maybe[int64]) record.Number {
	if !bytes.Known {
		return record.Number{}
	}
	return record.Some(float64(bytes.Value) / (1 << 20))
}

// sinceFirst counts a running total from its first known value.
type sinceFirst struct{ first record.Maybe[int64] }

func (s *sinceFirst) of(total record.Maybe[int64]) record.Maybe[int64] {
	if !total.Known {
		return total
	}
	if !s.first.Known {
		s.first = total
	}
	return record.Some(total.Value - s.first.Value)
}

// trailingRate turns running totals of CPU time into a share of one core.
type trailingRate struct{ points []cpuPoint }

type cpuPoint struct {
	at    time.Time
	total time.Duration
}

// percent is the use since the latest point at least cpuWindow old, and is
// missing until there is one.
func (r *trailingRate) percent(at time.Time, total time.Duration) record.Number {
	r.points = append(r.points, cpuPoint{at, total})
	for len(r.points) > 1 && at.Sub(r.points[1].at) >= cpuWindow {
		r.points = r.points[1:]
	}
	span := at.Sub(r.points[0].at)
	if span < cpuWindow {
		return record.Number{}
	}
	return record.Some(math.Round(1e4*float64(total-r.points[0].total)/float64(span)) / 100)
}
