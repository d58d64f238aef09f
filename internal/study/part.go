package study

import (
	"context"

	"loadcell/internal/record"
)

// Part is a stretch of a run: one study of one workload.
type Part struct {
	// Bout is written on its trials. A part knows nothing of the trials and failures of another bout.
	Bout int
	// Nonce sets its prompts apart from those of other bouts.
	Nonce string
	// Variants are all that the run has had so far, with their credentials.
	Variants []record.Variant
	Workload record.Workload
	Study    Study
}

// Lab is what the runner offers to a Conductor.
type Lab struct {
	Dir    *record.Dir
	Limits Limits
	// Play carries out a part, from where the run has got to.
	Play func(context.Context, Part) error
	Say  func(line string)
}

// Conductor has the lab play the parts of a plan.
type Conductor func(context.Context, record.Plan, Lab) error

// InTurn is the Conductor that takes the workloads one after another.
func InTurn(ctx context.Context, plan record.Plan, lab Lab) error {
	for _, w := range plan.Workloads {
		if err := lab.Play(ctx, Part{Variants: plan.Variants, Workload: w, Study: Of(&plan, w, lab.Limits)}); err != nil {
			return err
		}
	}
	return nil
}

// RefusalError says that a run cannot be resumed, and is left as it was.
type RefusalError struct{ Err error }

func (e RefusalError) Error() string { return e.Err.Error() }
