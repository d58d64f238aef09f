package experiment

import (
	"slices"

	"loadcell/internal/record"
	"loadcell/internal/wire"
)

// redact returns a plan as it may be written down: without credentials.
func redact(plan record.Plan) record.Plan {
	plan.Variants, plan.Workloads = slices.Clone(plan.Variants), slices.Clone(plan.Workloads)
	for i, variant := range plan.Variants {
		plan.Variants[i] = wire.Redact(variant)
		plan.Variants[i].MetricsURL = wire.RedactURL(variant.MetricsURL)
	}
	for i := range plan.Workloads {
		w := &plan.Workloads[i]
		w.Profile, w.Stages = wire.RedactCommand(w.Profile), slices.Clone(w.Stages)
		for j, stage := range w.Stages {
			w.Stages[j].Command = wire.RedactCommand(stage.Command)
		}
	}
	return plan
}
