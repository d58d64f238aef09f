package report

import (
	"fmt"
	"io"

	"loadcell/internal/analysis"
	"loadcell/internal/record"
)

// HTML writes the report of a run as one page that needs no network.
func HTML(w io.Writer, dir *record.Dir, summary *analysis.Summary) error {
	_, err := fmt.Fprintln(w, "<!doctype html><title>loadcell</title>")
	return err
}
