//go:build unix

package launch

import (
	"os"
	"runtime"
	"syscall"

	"loadcell/internal/record"
)

func usageOf(state *os.ProcessState) record.Usage {
	usage := record.Usage{CPUS: record.Some((state.UserTime() + state.SystemTime()).Seconds())}
	child, ok := state.SysUsage().(*syscall.Rusage)
	var own syscall.Rusage
	if !ok || syscall.Getrusage(syscall.RUSAGE_SELF, &own) != nil {
		return usage
	}
	if runtime.GOOS == "darwin" {
		usage.MaxRSSMB = record.Some(float64(child.Maxrss) / (1 << 20))
		return usage
	}
	// A child's peak starts from that of the process that it was forked from.
	if child.Maxrss > own.Maxrss {
		usage.MaxRSSMB = record.Some(float64(child.Maxrss) / (1 << 10))
	}
	const blocksPerMB = (1 << 20) / 512
	usage.DiskReadMB, usage.DiskWriteMB = record.Some(float64(child.Inblock)/blocksPerMB), record.Some(float64(child.Oublock)/blocksPerMB)
	return usage
}
