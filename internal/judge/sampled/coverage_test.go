package sampled

import (
	"fmt"
	"strings"
	"testing"

	"loadcell/internal/record"
)

func on(machine string, samples []record.Sample) []record.Sample {
	for i := range samples {
		samples[i].Machine = machine
	}
	return samples
}

// engine counts 500 prompt tokens.
func engine(label, machine string) []record.Sample {
	return on(machine, every(record.SourceEngine, label, 0, values{record.PrefixQueryTokens: {0, 250, 500}}))
}

// gpus use 100 J together.
func gpus(label, machine string, n float64) []record.Sample {
	return on(machine, every(record.SourceGPUs, label, 0, values{record.GPUEnergyJ: {0, 50, 100}, record.GPUMemUsedMB: {1, 1, 1}, record.GPUsRead: {n, n, n}}))
}

func TestAPartOfTheFleetIsNotTheWhole(t *testing.T) {
	type pages = [][]record.Sample
	a, b := engine("a", "h1"), engine("b", "h2")
	for name, c := range map[string]struct {
		pages   pages
		serving Serving
		joules  float64
		says    string
	}{
		"each has its own":               {pages: pages{a, b, gpus("a", "h1", 8), gpus("b", "h2", 8)}, serving: Serving{Replicas: 2, PromptTokens: 1000}, joules: 200},
		"one has none":                   {pages: pages{a, b, gpus("a", "h1", 8)}, says: "known to read b"},
		"nor by its host":                {pages: pages{a, b, gpus("h1:9400", "h1", 8)}, serving: Serving{GPUs: 8}, says: "known to read b"},
		"forwarded ports":                {pages: pages{a, engine("b", "h1"), gpus("a", "h1", 8)}, says: "known to read b"},
		"two on one machine":             {pages: pages{a, engine("b", "h1"), gpus("gpus", "h1", 2)}, joules: 100},
		"a machine under another name":   {pages: pages{a, b, gpus("a", "h1", 1), gpus("x", "10.0.0.2", 1)}, joules: 200},
		"one page of all":                {pages: pages{a, b, gpus("all", "hub", 16)}, says: "known to read a, b"},
		"one page of all, counted":       {pages: pages{a, b, gpus("all", "hub", 16)}, serving: Serving{GPUs: 16}, joules: 100},
		"a node without a pod":           {pages: pages{engine("a", "node/1"), engine("b", "node/2"), gpus("x", "node/1", 8), gpus("y", "node/3", 8)}, says: "known to read b"},
		"a replica that only answers":    {pages: pages{a, gpus("a", "h1", 8)}, serving: Serving{Replicas: 2}, says: "more replicas"},
		"tokens that nobody counted":     {pages: pages{a, gpus("a", "h1", 8)}, serving: Serving{PromptTokens: 1000}, says: "more replicas"},
		"fewer GPUs than stated":         {pages: pages{gpus("a", "h1", 8)}, serving: Serving{GPUs: 16}, says: "8 of the 16"},
		"fewer GPUs than replicas":       {pages: pages{gpus("a", "h1", 1)}, serving: Serving{Replicas: 2}, says: "--gpu-count 1"},
		"replicas that share a GPU":      {pages: pages{gpus("a", "h1", 1)}, serving: Serving{Replicas: 2, GPUs: 1}, joules: 100},
		"a gateway before one big owner": {pages: pages{gpus("a", "h1", 8)}, serving: Serving{Replicas: 4}, joules: 100},
	} {
		timeline := load(t, c.pages...)
		why := fmt.Sprint(timeline.KeepOnlyWhole(c.serving))
		got := timeline.Join(0, 2)
		if isWhole := c.says == ""; got.EnergyJ != record.NumberIf(isWhole, c.joules) || got.PeakGPUMemMB.Known != isWhole || !strings.Contains(why, c.says) || (why == "[]") != isWhole {
			t.Errorf("%s: %v J and %v MB, because %s", name, got.EnergyJ, got.PeakGPUMemMB, why)
		}
		for _, page := range c.pages {
			if page[0].Source == record.SourceGPUs {
				expect(t, name+": a target's own", timeline.JoinTargets(0, 2)[page[0].Label].EnergyJ, 100)
			}
		}
	}
}

func TestOneOfTwoHostsIsNotTheFleet(t *testing.T) {
	timeline := load(t, engine("a", "h1"), engine("b", "h2"), on("h1", every(record.SourceNode, "a", 0, values{record.SysUsedMB: {5, 5, 5}})))
	if why, got := timeline.KeepOnlyWhole(Serving{}), timeline.Join(0, 2); len(why) != 1 || got.SysUsedMB.Known || got.SysUsedBaselineMB.Known {
		t.Errorf("%v MB, from %v, because %v", got.SysUsedMB, got.SysUsedBaselineMB, why)
	}
}
