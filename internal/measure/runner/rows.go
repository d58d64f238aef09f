package runner

import (
	"math"
	"slices"

	"loadcell/internal/judge/score"
	"loadcell/internal/measure/runner/feed"
	"loadcell/internal/record"
	"loadcell/internal/study"
)

// A server may have in its cache any prompt that it was sent, and need not say so.
// So each trial goes on in a file of prompts from where that server's last one ended.

// rowsOf returns the rows that a trial took. One that does not say began at the first.
func rowsOf(t *record.Trial) record.Rows {
	if t.Rows == (record.Rows{}) {
		return record.Rows{Count: t.SentN.Value}
	}
	return t.Rows
}

// trialsOnFile returns the trials so far, of any workload, that took rows of the same file as spec.
func (r *runner) trialsOnFile(spec trialSpec) (trials []*record.Trial) {
	data := spec.workload.Data
	for _, w := range r.plan.Workloads {
		if !feed.TakesRows(w) || w.Data.HeadSHA256 != data.HeadSHA256 || w.Data.Bytes != data.Bytes {
			continue
		}
		for _, v := range r.plan.Variants {
			for _, dir := range r.history.byCell[cell{v.Name, w.Name}] {
				trials = append(trials, &dir.Trial)
			}
			for i, broken := range r.history.discarded {
				// A restart or a new nonce lets a broken trial be redone with the rows of its round.
				if broken.Variant == v.Name && broken.Workload == w.Name && !v.IsManaged() && !w.Data.Nonce {
					trials = append(trials, &r.history.discarded[i])
				}
			}
		}
	}
	return trials
}

// sharesCache reports whether spec's server got the trial's prompts. Two names
// for one server do not share those that begin with nonces, since each has its own.
func (r *runner) sharesCache(spec trialSpec, t *record.Trial) bool {
	own := spec.target.Variant.Name
	return t.Variant == own || (!spec.workload.Data.Nonce && addressOf(r.plan.Variant(t.Variant)) == addressOf(r.plan.Variant(own)))
}

// unsentRow returns the first row past all that spec's server has had.
func (r *runner) unsentRow(spec trialSpec) (row int) {
	// The identity pass always has the file's first rows.
	if study.IdentityPasses(&r.plan, spec.target.Variant.Name, spec.workload) > 0 {
		row = study.IdentityPrompts(&r.plan, spec.workload) * spec.workload.Batch()
	}
	for _, t := range r.trialsOnFile(spec) {
		if r.sharesCache(spec, t) {
			row = max(row, rowsOf(t).End())
		}
	}
	return row
}

// firstRow returns the row at which a trial begins. The variants of a round get
// the same, but for one whose server has had those: rows that differ add only
// noise to a comparison, where cached ones would decide it.
func (r *runner) firstRow(spec trialSpec) int {
	if !feed.TakesRows(spec.workload) || feed.IsSentOnce(spec.workload) || spec.role == record.RoleIdentity {
		return 0
	}
	unsent := r.unsentRow(spec)
	if spec.workload.ChoosesLoad() {
		return unsent // searches and sweeps go their own ways, at loads of their own
	}
	var ofRound []int
	unsentToAll := unsent
	for _, t := range r.trialsOnFile(spec) {
		rows := rowsOf(t)
		unsentToAll = max(unsentToAll, rows.End())
		if t.Workload == spec.workload.Name && t.Role == spec.role && t.Round == spec.key.Round && rows.Count > 0 && rows.First >= unsent {
			ofRound = append(ofRound, rows.First)
		}
	}
	if len(ofRound) > 0 {
		return slices.Min(ofRound)
	}
	return unsentToAll
}

// takeUnrecordedRows gives rows to requests outside any trial.
func (r *runner) takeUnrecordedRows(spec *trialSpec) error {
	if !feed.TakesRows(spec.workload) || r.history.latest(spec.cell()) == nil {
		return nil
	}
	spec.firstRow = r.unsentRow(*spec)
	return r.history.amend(spec.cell(), func(t *record.Trial) {
		t.Rows = rowsOf(t)
		t.Rows.Unrecorded += spec.firstRow + spec.workload.Requests*spec.workload.Batch() - t.Rows.End()
	})
}

// noteRepeats says so if a trial that has just taken those rows sent any to its server again.
func (r *runner) noteRepeats(rec *recording, spec trialSpec, rows record.Rows) {
	if !feed.TakesRows(spec.workload) || spec.workload.Data.Nonce || !spec.role.IsMeasured() || spec.ordered {
		return
	}
	var earlier []record.Rows
	for _, t := range r.trialsOnFile(spec) {
		if t != &rec.dir.Trial && r.sharesCache(spec, t) && !r.plan.Workload(t.Workload).Data.Nonce {
			earlier = append(earlier, rowsOf(t))
		}
	}
	if !rows.Repeats(earlier) {
		return
	}
	what := " ran out and was sent again"
	if feed.IsSentOnce(spec.workload) {
		what = " is sent whole in each trial, and so was sent again"
	}
	rec.logs.Note(record.Note{
		Source: "data", Kind: record.NoteWarning,
		Text: spec.workload.Data.Path + what + ", so the server may have had those prompts in its cache; --data-nonce makes each one new",
	})
}

// recoverRows fills in the rows of a trial that was killed before it could count
// them. Those in flight left no line, so their number is estimated, generously.
func recoverRows(trial *record.TrialDir) {
	rows, batch := 0, 1
	var longestS, lastS float64
	// A line that cannot be read ends the count; the trial is set aside either way.
	_, _ = score.EachRequest(trial, func(r *record.Request) {
		rows = max(rows, r.Conversation.Or(r.Index)+1)
		batch = max(batch, r.Inputs)
		longestS = max(longestS, r.CompletedS-r.AdmittedS)
		lastS = max(lastS, r.CompletedS)
	})
	// A second's worth more, for lines that had not reached the file and for a bursty schedule.
	unseen := trial.TargetRateRPS.Value * (longestS + 1)
	if !trial.TargetRateRPS.Known {
		unseen = float64(trial.Concurrency) + float64(rows)/max(lastS, 0.1)
	}
	trial.Rows.Count = rows + int(math.Ceil(unseen))
	if trial.Requests > 0 && trial.WarmupS == 0 {
		trial.Rows.Count = trial.Requests
	}
	trial.Rows.Count *= batch
}

// rowsTaken returns the rows of a trial that has sent so many.
func (r *runner) rowsTaken(spec trialSpec, count int) record.Rows {
	if !feed.TakesRows(spec.workload) {
		return record.Rows{}
	}
	rows := record.Rows{First: spec.firstRow, Count: count * spec.workload.Batch(), InFile: r.files[spec.workload.Data.Path].KnownPrompts()}
	// The last batch of a file may be short.
	if feed.IsSentOnce(spec.workload) && rows.InFile > 0 {
		rows.Count = min(rows.Count, rows.InFile)
	}
	return rows
}
