package show

import (
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"loadcell/internal/judge/score"
	"loadcell/internal/judge/stats"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

func progressAt(elapsed time.Duration) score.Progress {
	return score.Progress{
		Workload: record.Workload{Rate: 12, Duration: quantity.Duration(20 * time.Second)}, Elapsed: elapsed, Sent: 120, Ended: 100, InFlight: 20,
		TTFT: stats.Describe([]float64{900}), TTFTLimit: record.Some(500.0), Bracket: "the limit is between 10 and 14", RSSMB: record.Some(512.0),
	}
}

func TestLiveViewFitsItsTerminalAndHonoursNoColor(t *testing.T) {
	for _, noColor := range []string{"", "1"} {
		t.Setenv("NO_COLOR", noColor)
		var out strings.Builder
		live := NewLive(&out)
		live.size = func() (int, int) { return 60, 24 }
		live.Show(progressAt(10 * time.Second))
		frame := out.String()
		for _, want := range []string{"10s left", "12.0 sent/s, 20 in flight", "OVER 500 ms", "512 MB", "between 10 and 14"} {
			if !strings.Contains(frame, want) {
				t.Errorf("no %q in %q", want, frame)
			}
		}
		if strings.Contains(frame, red) != (noColor == "") || !strings.HasSuffix(frame, "\r\x1b[5A") {
			t.Errorf("with NO_COLOR=%q: %q", noColor, frame)
		}
		out.Reset()
		live.size, live.colour = func() (int, int) { return 20, 3 }, false
		live.Show(progressAt(10 * time.Second))
		if lines := strings.Split(strings.TrimPrefix(out.String(), clearBelow), "\n"); len(lines) != 2 || runewidth.StringWidth(lines[0]) >= 20 {
			t.Errorf("in a terminal of 20×3: %q", lines)
		}
	}
}

func TestWithoutATerminalProgressIsAPlainLineNowAndThen(t *testing.T) {
	var out strings.Builder
	live := NewLive(&out)
	for elapsed := time.Second; elapsed <= 12*time.Second; elapsed += 250 * time.Millisecond {
		live.Show(progressAt(elapsed))
	}
	if text := out.String(); strings.Count(text, "\n") != 2 || strings.ContainsAny(text, "\x1b\r") {
		t.Errorf("got %q", text)
	}
}

// tmux takes an erase from the top left corner for a cleared screen, which it saves.
func TestLiveViewNeverErasesFromTheFirstColumn(t *testing.T) {
	var out strings.Builder
	live := NewLive(&out)
	live.size = func() (int, int) { return 80, 24 }
	live.Show(progressAt(time.Second))
	live.Say("Round 2")
	if text := out.String(); strings.Count(text, "\r \x1b[J\r") != 2 || strings.Count(text, "\x1b[J") != 2 {
		t.Errorf("got %q", text)
	}
}
