package outputs

import (
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/judge/equivalence"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
	"loadcell/internal/show/sheet"
)

// coverageNotes has a line for each workload, of the check that compared the fewest of its prompts.
func coverageNotes(workloads []record.Workload, rows []row) (notes []string) {
	for _, w := range workloads {
		own := lists.Where(rows, func(r row) bool { return r.workload == w.Name && r.PromptsN > 0 })
		if len(own) == 0 {
			continue
		}
		lead, least := "Covered", slices.MinFunc(own, func(a, b row) int { return a.PromptsN - b.PromptsN })
		if len(workloads) > 1 {
			lead += " of " + w.Name
		}
		if slices.ContainsFunc(own, func(r row) bool { return r.PromptsN > least.PromptsN }) {
			lead += ", at the least"
		}
		notes = append(notes, lead+": "+covered(least)+".")
	}
	return notes
}

func covered(r row) string {
	c, what := r.Coverage, sheet.Whole(r.PromptsN)+" prompts"
	if c.LongestPrompt.Known {
		what += " of up to " + sheet.Whole(c.LongestPrompt.Value) + " tokens"
	}
	parts := []string{what}
	if c.RowsN.Known && c.RowsInFile.Known {
		parts = append(parts, fmt.Sprintf("%s of the file's %s rows", sheet.Whole(c.RowsN.Value), sheet.Whole(c.RowsInFile.Value)))
	} else if c.RowsN.Known {
		parts = append(parts, sheet.Whole(c.RowsN.Value)+" rows of a file that was too long to read to its end")
	}
	if c.ClassesN.Known {
		parts = append(parts, fmt.Sprintf("%d of the mix's %d classes", c.ClassesN.Value, c.ClassesInMix.Value))
	}
	switch load := c.LoadDepth.Value; {
	case r.Distance != nil:
	case c.WholeN == 0:
		parts = append(parts, fmt.Sprintf("nothing after a reply's first %d tokens", logprobs.ReplyTokens))
	case load > logprobs.MostReplyTokens:
		parts = append(parts, fmt.Sprintf("%d replies of up to %s tokens, where the load asks for %s", c.WholeN, sheet.Whole(logprobs.MostReplyTokens), sheet.Whole(load)))
	case load > logprobs.ReplyTokens:
		parts = append(parts, fmt.Sprintf("%d replies as long as the load's (up to %s tokens), the others to token %d", c.WholeN, sheet.Whole(load), logprobs.ReplyTokens))
	}
	return strings.Join(parts, "; ")
}

// origin says where in the workload a place's prompt is from.
func origin(place equivalence.Place) (words string) {
	if place.Class != "" {
		words = fmt.Sprintf(", of class %q", place.Class)
	}
	if place.DataLine > 0 {
		words += fmt.Sprintf(", from line %d of the data", place.DataLine)
	}
	return words
}
