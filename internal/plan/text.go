package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/setting"
	"loadcell/internal/measure/workload/corpus"
	"loadcell/internal/record"
)

// rowExtensions are those of files that were more likely meant for --data.
var rowExtensions = []string{".jsonl", ".ndjson", ".json", ".csv", ".tsv"}

// resolveText has the prompts that a workload makes up cut from a text. It comes once their lengths are known.
func (s *WorkloadSettings) resolveText(w *record.Workload) error {
	if !s.Given("text") {
		return nil
	}
	if w.Data != nil && !w.IsTrace() && !w.HasSessions() && w.InputTokens == (quantity.Length{}) {
		return setting.Refuse("text", "cannot go with --data, which has the prompts; it is for lengths that are given, traces and sessions")
	}
	stretch := corpus.StretchFor(max(w.Opening().Most(), w.InputTokens.Most()))
	text, err := corpus.Read(s.Text, stretch)
	if err != nil {
		return setting.Blame(fmt.Errorf("--text: %w", err), "text")
	}
	w.Text = &record.Text{Path: s.Text, SHA256: text.SHA256(), StretchBytes: stretch, IsPart: text.IsPart, Notes: text.Notes}
	if slices.Contains(rowExtensions, strings.ToLower(filepath.Ext(s.Text))) {
		w.Text.Notes = append(w.Text.Notes, s.Text+" is cut as running text, with its keys and separators; --data sends a file's rows")
	}
	return nil
}
