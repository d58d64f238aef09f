package experiment

import (
	"fmt"

	"loadcell/internal/record"
	"loadcell/internal/sample"
	"loadcell/internal/wire"
)

// target is a variant that is up and can be sent requests.
type target struct {
	variant record.Variant
	client  *wire.Client
	// pid is the root of the process tree to sample, or 0.
	pid int
}

func connect(variant record.Variant) (*target, error) {
	t := &target{variant: variant, pid: variant.PID}
	var err error
	if variant.Process != "" {
		if t.pid, err = sample.FindByName(variant.Process); err != nil {
			return nil, fmt.Errorf("--process: %w", err)
		}
	}
	if t.pid != 0 {
		source, err := sample.Process(t.pid)
		if err != nil {
			return nil, fmt.Errorf("--pid: %w", err)
		}
		_ = source.Close()
	}
	t.client, err = wire.NewClient(variant)
	return t, err
}

// sources opens what is sampled during one trial.
func (t *target) sources(note func(record.Note)) []sample.Source {
	if t.pid == 0 {
		return nil
	}
	source, err := sample.Process(t.pid)
	if err != nil {
		note(record.Note{Source: "process", Kind: record.NoteUnavailable, Text: err.Error()})
		return nil
	}
	return []sample.Source{source}
}
