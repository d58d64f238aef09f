package dataset

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"loadcell/internal/kit/lists"
)

// remark is something to say of rows, worded to follow "1 row" and "2 rows".
type remark struct{ one, many string }

func leftOut(which string) remark { return remark{which + " is left out", which + " are left out"} }

var (
	noResponse     = remark{"with 0 response tokens (a failed request) is left out", "with 0 response tokens (failed requests) are left out"}
	noInput        = leftOut("with 0 prompt tokens")
	emptyPrompt    = leftOut("with an empty prompt")
	otherSpeaker   = remark{"has a turn from neither human nor gpt, which is not sent", "have a turn from neither human nor gpt, which is not sent"}
	exponentTime   = remark{"has its time in scientific notation, perhaps rounded", "have their time in scientific notation, perhaps rounded"}
	noHumanTurn    = leftOut("with no human turn")
	emptyTurn      = remark{"has an empty human turn, which is not sent", "have an empty human turn, which is not sent"}
	aboveHeader    = leftOut("above the header")
	repeatedHeader = leftOut("repeating the header")
	outOfOrder     = remark{"is earlier than the one before, so the trace is sorted by time", "are earlier than the one before, so the trace is sorted by time"}
	fewBlocks      = remark{"has hash_ids for only a part of its prompt", "have hash_ids for only a part of their prompt"}
	opensWithReply = remark{"opens with a reply, which is not sent", "open with a reply, which is not sent"}
	endsWithReply  = remark{"ends with an assistant message, which is sent too", "end with an assistant message, which is sent too"}
)

// tally counts what a reader passes over, in bounded memory.
type tally struct {
	mu     sync.Mutex
	counts []remarked
	unused []string
	// parts are those of File.Parts.
	parts []string
}

type remarked struct {
	remark
	rows, firstLine int
}

func (t *tally) add(r remark, line int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range t.counts {
		if t.counts[i].remark == r {
			t.counts[i].rows++
			return
		}
	}
	t.counts = append(t.counts, remarked{r, 1, line})
}

// maxUnused is how many names of unused fields are listed.
const maxUnused = 12

// ignore records a key or column that has no effect on what is sent.
func (t *tally) ignore(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.unused) <= maxUnused {
		t.unused = lists.Union(t.unused, name)
	}
}

func (t *tally) use(part string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.parts = lists.Union(t.parts, part)
}

func (t *tally) notes() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var notes []string
	for _, c := range t.counts {
		if c.rows == 1 {
			notes = append(notes, fmt.Sprintf("1 row %s, on line %d", c.one, c.firstLine))
		} else {
			notes = append(notes, fmt.Sprintf("%d rows %s, the first on line %d", c.rows, c.many, c.firstLine))
		}
	}
	if names := slices.Clone(t.unused); len(names) > 0 {
		for i, name := range names {
			names[i] = fmt.Sprintf("%.40q", name)
		}
		if len(names) > maxUnused {
			names[maxUnused] = "and others"
		}
		notes = append(notes, "fields that are not used: "+strings.Join(names, ", "))
	}
	return notes
}
