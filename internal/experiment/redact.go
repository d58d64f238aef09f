package experiment

import (
	"maps"
	"slices"

	"loadcell/internal/record"
	"loadcell/internal/wire"
)

// redact returns a plan as it may be written down: without credentials.
func redact(plan record.Plan) record.Plan {
	plan.Variants, plan.Workloads = slices.Clone(plan.Variants), slices.Clone(plan.Workloads)
	plan.Hooks = redactHooks(plan.Hooks)
	for i, variant := range plan.Variants {
		v := wire.Redact(variant)
		v.MetricsURL, v.Serve, v.Hooks = wire.RedactURL(v.MetricsURL), wire.RedactCommand(v.Serve), redactHooks(v.Hooks)
		v.Args = wire.RedactCommand(v.Args)
		plan.Variants[i] = v
	}
	for i := range plan.Workloads {
		w := &plan.Workloads[i]
		w.Profile, w.Stages, w.Hooks = wire.RedactCommand(w.Profile), slices.Clone(w.Stages), redactHooks(w.Hooks)
		w.Command = wire.RedactCommand(w.Command)
		for j, stage := range w.Stages {
			w.Stages[j].Command = wire.RedactCommand(stage.Command)
		}
	}
	return plan
}

func redactHooks(hooks record.Hooks) (redacted record.Hooks) {
	for _, words := range hooks.Setup {
		redacted.Setup = append(redacted.Setup, wire.RedactCommand(words))
	}
	for _, words := range hooks.Teardown {
		redacted.Teardown = append(redacted.Teardown, wire.RedactCommand(words))
	}
	redacted.Env = maps.Clone(hooks.Env)
	for name, value := range hooks.Env {
		if setting := name + "=" + value; wire.RedactCommand([]string{setting})[0] != setting {
			redacted.Env[name] = wire.Redacted
		}
	}
	return redacted
}
