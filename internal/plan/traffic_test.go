package plan

import (
	"fmt"
	"strings"
	"testing"

	"loadcell/internal/kit/quantity"
)

func TestTheDefaultWarmupLetsConversationsSettle(t *testing.T) {
	for flags, want := range map[string]string{
		"--concurrency 4":                        "5s",
		"--think-time exp:8s":                    "13s",
		"--rate 2 --turns 3 --think-time 4s..8s": "19s",
		"--turns 2..5":                           "9s",
		"--turns 3 --think-time 6s --warmup 1s":  "1s",
		"--turns 3 --think-time 6s --requests 5": "0s",
	} {
		if got := mustResolve(t, flags).Warmup.String(); got != want {
			t.Errorf("%s: a warm-up of %s, want %s", flags, got, want)
		}
	}
}

// busyTrace has a row every 10 s for 1000 s, and ten a second more in the 20 s from 600 s.
func busyTrace(t *testing.T) string {
	text := "Timestamp,Request tokens,Response tokens\n"
	for tenth := range 10_000 {
		if tenth%100 == 0 || (tenth >= 6000 && tenth < 6200) {
			text += fmt.Sprintf("%.1f,10,2\n", float64(tenth)/10)
		}
	}
	return putFile(t, text)
}

func TestTraceStartPicksThePartAndAQuietOneIsFlagged(t *testing.T) {
	trace := busyTrace(t)
	for flags, want := range map[string]struct {
		start string
		rows  int
		quiet bool
	}{
		"":                                  {"0s", 298, false},
		"--duration 1m":                     {"0s", 6, true},
		"--requests 10":                     {"0s", 10, true},
		"--trace-start 895s":                {"14m55s", 10, true},
		"--trace-start 10m --duration 10s":  {"10m0s", 100, false},
		"--trace-start peak --duration 20s": {"10m0s", 200, false},
		"--trace-start peak --requests 50":  {"10m0s", 50, false},
		"--trace-start peak --duration 1h":  {"0s", 298, false},
		"--trace-start peak --duration 5s --speed 4 --warmup 5s": {"9m40s", 202, false},
		"--trace-start peak --duration 20s --max-rate 99":        {"10m0s", 200, false},
	} {
		data := mustResolve(t, "--data "+trace+" "+flags).Data
		quiet := strings.Contains(strings.Join(data.Notes, ""), "--trace-start peak")
		if data.TraceStart.String() != want.start || data.TraceRows != want.rows || quiet != want.quiet {
			t.Errorf("%q: %+v, want %+v", flags, data, want)
		}
	}
}

func TestSettingsThatCannotWorkAreExplained(t *testing.T) {
	trace := "--data " + busyTrace(t)
	for _, test := range []struct{ flags, want string }{
		{"--rate 2 --think-time 1s", "needs --turns"},
		{"--max-rate 9 --think-time 1s", "add --users"},
		{"--max-users 9", "add --users"},
		{"--max-rate 9 --turns 3", "--max-users limits it"},
		{"--max-users 9 --users --arrival constant", "cannot go with a search over users"},
		{trace + " --max-users 9 --users", "cannot go with a trace"},
		{trace + " --think-time 1s", "cannot go with a trace"},
		{"--trace-start 1m", "needs --data"},
		{"--trace-start 1m --data " + putFile(t, "a prompt\n"), "is for a trace"},
		{trace + " --trace-start 1h", "past the trace's end"},
		{trace + " --trace-start peak", "needs --duration"},
		{trace + " --trace-start noon", "10m, or peak"},
		{trace + " --trace-start 1s --duration 2s", "no row in the window"},
	} {
		if _, err := resolve(test.flags); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: %v", test.flags, err)
		}
	}
}

func TestATracesRowsWithoutAReplyLengthTakeTheWorkloads(t *testing.T) {
	const without, with = `{"timestamp":0,"input_length":9}` + "\n", `{"timestamp":9,"input_length":9,"output_length":50}` + "\n"
	if w := mustResolve(t, "--output-tokens 4 --data "+putFile(t, with+without)); w.Data.TraceOutput != quantity.FixedLength(4) || w.OutputTokens != (quantity.Length{Low: 4, High: 50}) {
		t.Errorf("got %v, within %v", w.Data.TraceOutput, w.OutputTokens)
	}
	if data := mustResolve(t, "--data "+putFile(t, without)).Data; data.TraceOutput != quantity.FixedLength(128) || len(data.Notes) != 1 {
		t.Errorf("by default got %+v", data)
	}
	for flags, want := range map[string]string{"--data " + putFile(t, with+without): ":2: the row has no reply length", "--output-tokens 4 --data " + putFile(t, with): "cannot go with"} {
		if _, err := resolve(flags); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", flags, err)
		}
	}
}

func TestRecordedRepliesArePartOfTheLoadUnlessALengthIsGiven(t *testing.T) {
	file := "--data " + putFile(t, `{"conversations":[{"from":"human","value":"a"},{"from":"gpt","value":"b"}]}`)
	for flags, want := range map[string]int{file: 1, file + " --output-tokens 4": 0} {
		if data := mustResolve(t, flags).Data; len(data.RowParts) != want || len(data.Notes) != want {
			t.Errorf("%s gives %+v", flags, data)
		}
	}
}

func TestTurnsMakeASearchOneOverUsers(t *testing.T) {
	for flags, budget := range map[string]string{"--max-users 9 --turns 3": "8h0m0s", "--max-users 9 --users --think-time 1s --budget 2h": "2h0m0s"} {
		if search := mustResolve(t, flags).Search; !search.Users || search.MaxUsers != 9 || search.Budget.String() != budget {
			t.Errorf("%s gives %+v, want users and a budget of %s", flags, search, budget)
		}
	}
}
