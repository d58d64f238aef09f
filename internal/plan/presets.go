package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/setting"
	"loadcell/internal/record"
)

// presets are named shapes of traffic. But for the agent's, they are starting points, not measurements of any service.
var presets = map[string]record.Workload{
	"chat":         {Shape: record.Shape{InputTokens: quantity.Length{Mean: 512, StdDev: 128}, OutputTokens: quantity.Length{Mean: 256, StdDev: 64}}},
	"rag":          {Shape: record.Shape{InputTokens: between(3000, 5000), OutputTokens: between(100, 300), PrefixTokens: 512}},
	"long-context": {Shape: record.Shape{InputTokens: quantity.FixedLength(32_000), OutputTokens: quantity.FixedLength(256)}},
	"code":         {Shape: record.Shape{InputTokens: between(1000, 3000), OutputTokens: between(16, 64)}},
	// These are quartiles of recorded sessions, as docs/traffic.md tells.
	"coding-agent": {
		Shape: record.Shape{FirstInputTokens: between(11_800, 17_500), PrefixTokens: 10_800, InputTokens: between(26, 1400), OutputTokens: between(137, 420)},
		Turns: between(3, 7), ThinkTime: quantity.Pause{Low: quantity.Duration(5 * time.Second), High: quantity.Duration(30 * time.Second)}, Tools: true,
	},
}

func between(low, high int) quantity.Length { return quantity.Length{Low: low, High: high} }

func presetNames() string { return strings.Join(slices.Sorted(maps.Keys(presets)), ", ") }

// resolveTurns takes from the preset what was not given of a workload's conversations.
func (s *WorkloadSettings) resolveTurns(w *record.Workload) error {
	preset := presets[s.Preset]
	if !s.Given("turns") {
		w.Turns = preset.Turns
	}
	if !s.Given("think-time") && w.HasConversations() {
		w.ThinkTime = preset.ThinkTime
	}
	if !s.Given("tools") {
		w.Tools = preset.Tools
	}
	hasFirst := func(class record.Class) bool { return class.FirstInputTokens != quantity.Length{} }
	switch {
	case s.Given("turns") || w.HasConversations():
	case s.Given("first-input-tokens"):
		return setting.Refuse("first-input-tokens", "needs --turns; a single request's length is --input-tokens")
	case slices.ContainsFunc(w.Mix, hasFirst):
		return setting.Refuse("mix", "has a class with a first turn of its own length, which needs --turns: a class takes only lengths from its preset")
	}
	return nil
}
