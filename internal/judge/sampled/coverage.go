package sampled

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

// Serving is what is known of a fleet besides its samples. Zero is unknown.
type Serving struct {
	// Replicas is how many answered, and PromptTokens how much they were sent in requests that succeeded.
	Replicas     int
	PromptTokens float64
	// GPUs is the number that the user stated.
	GPUs float64
}

// Engines that counted under mostlyCounted of the prompt tokens are not all that served them.
// Under fewCounted, the counter is of something else, as vLLM's once was of blocks.
const fewCounted, mostlyCounted = 0.1, 0.8

// KeepOnlyWhole takes from the fleet the figures of exporters that miss a part of it, and says why. Each target keeps its own.
func (t *Timeline) KeepOnlyWhole(serving Serving) (why []string) {
	engines := t.labelled(record.SourceEngine)
	replicas := max(serving.Replicas, len(engines))
	if len(engines) > 0 && t.countedOnlyAPart(serving.PromptTokens) {
		replicas = max(replicas, len(engines)+1)
	}
	for _, kind := range []struct{ source, figures string }{
		{record.SourceGPUs, "energy or GPU figures"}, {record.SourceNode, "host figures"}, {record.SourceContainers, "container figures"},
	} {
		exporters := t.labelled(kind.source)
		if len(exporters) == 0 {
			continue
		}
		c := coverageOf(engines, exporters)
		gap := c.gap(replicas > len(engines))
		if kind.source == record.SourceGPUs {
			gap = c.gapInGPUs(gap, gpusOf(exporters), serving.GPUs, atOnce(engines, replicas))
		}
		if gap != "" {
			why = append(why, fmt.Sprintf("no %s of the whole fleet: %s", kind.figures, gap))
			maps.DeleteFunc(t.holders, func(_ *record.Series, holders []*source) bool { return holders[0].kind == kind.source })
			if kind.source == record.SourceNode {
				t.baselineMB = record.Number{}
			}
		}
	}
	return why
}

func (t *Timeline) labelled(kind string) []*source {
	return lists.Where(t.sources, func(s *source) bool { return s.kind == kind && s.label != "" })
}

func (t *Timeline) countedOnlyAPart(promptTokens float64) bool {
	counter := t.Column(record.PrefixQueryTokens)
	if len(counter) == 0 || slices.ContainsFunc(t.labelled(record.SourceEngine), func(s *source) bool { return len(s.downs) > 0 || s.wentS.Known }) {
		return false
	}
	counted := counter[len(counter)-1].Value
	return fewCounted*promptTokens < counted && counted < mostlyCounted*promptTokens
}

// atOnce is how many of the replicas are known to have run together: a pod that came may have the GPU of one that went.
func atOnce(engines []*source, replicas int) int {
	for _, s := range engines {
		if s.wentS.Known {
			replicas--
		}
	}
	return replicas
}

// gpusOf is missing if an exporter never said, as in earlier runs.
func gpusOf(exporters []*source) record.Number {
	var counts []record.Number
	for _, s := range exporters {
		counts = append(counts, s.gpusN)
	}
	return record.Sum.Of(counts...)
}

// coverage is how the exporters of one kind match the engines.
type coverage struct {
	// unread are the engines that no exporter is known to read, and machinesN counts where they run.
	unread    []string
	machinesN int
	// spareN counts the exporters that match no engine. Each may read one such machine, under another name.
	spareN int
}

// coverageOf gives an exporter to the engine of its name, or else to all those on its machine.
func coverageOf(engines, exporters []*source) (c coverage) {
	isRead := map[*source]bool{}
	var spare []*source
	for _, exporter := range exporters {
		own := lists.Where(engines, func(s *source) bool { return s.name() == exporter.name() })
		if len(own) == 0 {
			own = lists.Where(engines, func(s *source) bool { return s.machine == exporter.machine })
		}
		if len(own) == 0 {
			spare = append(spare, exporter)
		}
		for _, engine := range own {
			isRead[engine] = true
		}
	}
	machines, allOnNodes := map[string]bool{}, len(engines) > 0
	for _, engine := range engines {
		allOnNodes = allOnNodes && engine.isOnNode()
		if !isRead[engine] {
			c.unread = append(c.unread, engine.label)
			machines[engine.machine] = true
		}
	}
	c.machinesN = len(machines)
	// A node has one name.
	c.spareN = len(slices.DeleteFunc(spare, func(s *source) bool { return allOnNodes && s.isOnNode() }))
	return c
}

// name is its label without the address that tells a name's second page of one kind from the first.
func (s *source) name() string {
	name, _, _ := strings.Cut(s.label, " (")
	return name
}

func (s *source) isOnNode() bool { return strings.HasPrefix(s.machine, record.NodePrefix) }

func (c coverage) gap(hasUnnamedReplicas bool) string {
	switch {
	case c.machinesN > c.spareN:
		return fmt.Sprintf("no exporter is known to read %s; name each machine's with --metrics-url, and one that engines share by a name that none of them has", listOf(c.unread))
	case hasUnnamedReplicas && c.machinesN == c.spareN:
		return "more replicas served the load than are named; name each, and its machine's exporter, with --metrics-url"
	}
	return ""
}

// gapInGPUs lets a count settle what names leave open.
func (c coverage) gapInGPUs(byNames string, read record.Number, stated float64, replicas int) string {
	switch {
	case !read.Known:
	case read.Value < stated:
		return fmt.Sprintf("the exporters have %g of the %g GPUs of --gpu-count; name the others' with --metrics-url", read.Value, stated)
	case read.Value == stated && (c.spareN > 0 || c.unread == nil):
		return ""
	case byNames == "" && read.Value < float64(replicas):
		return fmt.Sprintf("%d replicas served the load, and the exporters' GPUs number %g; name the others' with --metrics-url, or if replicas share GPUs, give --gpu-count %[2]g", replicas, read.Value)
	}
	return byNames
}
