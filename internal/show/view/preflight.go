package view

import (
	"strings"

	"loadcell/internal/judge/summary"
	"loadcell/internal/record"
	"loadcell/internal/show/sheet"
)

// Findings tells a terminal what this machine can drive and measure.
func Findings(f *summary.Findings) *sheet.Sheet {
	out := &sheet.Sheet{Format: sheet.Terminal}
	out.Fieldf(sheet.Terminal, "Timing", "%s; at %s tokens/s, first tokens were within %s of the truth at p99, and the median TTFT within %s",
		describeTransport(f.TransportReason), sheet.Figure(f.TestedTokensPerS), sheet.Milliseconds(f.FirstToken.P99), sheet.Milliseconds(record.Some(max(f.MedianTTFT, -f.MedianTTFT))))
	out.Fieldf(sheet.Terminal, "Schedule", "sends were %s late at p99", sheet.Milliseconds(f.ScheduleLag.P99))
	out.Fieldf(sheet.Terminal, "Tokens", "%s µs of CPU each, so an estimated %s,000 a second on one core", sheet.Figure(f.CPUPerTokenUS), sheet.Whole(int(f.TokensPerS/1000)))
	out.Fieldf(sheet.Terminal, "Streams", "the limits on open files and ports allow %s at once", sheet.Whole(f.Streams))
	out.Field(sheet.Terminal, "Sensors", strings.Join(f.Sensors, ", "))
	out.Field(sheet.Terminal, "Unmeasured", f.NotMeasured...)
	out.Field(sheet.Terminal, "To do", f.Advice...)
	if len(f.Advice) == 0 {
		out.Field(sheet.Terminal, "To do", "nothing: no limit needs raising")
	}
	return out
}
