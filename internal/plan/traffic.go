package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/setting"
	"loadcell/internal/record"
)

// resolveShape takes what was not given from a preset, if one is named.
func resolveShape(shape record.Shape, presetName string, given func(string) bool) (record.Shape, error) {
	if presetName != "" {
		preset, ok := presets[presetName]
		if !ok {
			return shape, setting.Refuse("preset", "must be one of %s", presetNames())
		}
		if !given("input-tokens") {
			shape.InputTokens = preset.InputTokens
		}
		if !given("first-input-tokens") {
			shape.FirstInputTokens = preset.FirstInputTokens
		}
		if !given("output-tokens") {
			shape.OutputTokens = preset.OutputTokens
		}
		if !given("prefix-tokens") {
			shape.PrefixTokens = preset.PrefixTokens
		}
	}
	switch {
	case shape.PrefixTokens < 0 || (given("prefixes") && shape.Prefixes < 1):
		return shape, setting.Blame(errors.New("--prefix-tokens and --prefixes must be above zero"), "prefix-tokens", "prefixes")
	case given("prefixes") && shape.PrefixTokens == 0:
		return shape, setting.Refuse("prefixes", "needs --prefix-tokens")
	case shape.FirstInputTokens != quantity.Length{}:
		if shape.PrefixTokens >= shape.FirstInputTokens.Least() {
			return shape, setting.Blame(fmt.Errorf("--prefix-tokens is a part of each first turn, so --first-input-tokens must be above %d", shape.PrefixTokens), "prefix-tokens", "first-input-tokens")
		}
	case shape.PrefixTokens >= shape.InputTokens.Least():
		return shape, setting.Blame(fmt.Errorf("--prefix-tokens is a part of each prompt, so --input-tokens must be above %d", shape.PrefixTokens), "prefix-tokens", "input-tokens")
	}
	shape.Prefixes = min(shape.PrefixTokens, 1) * max(shape.Prefixes, 1)
	return resolveMedia(shape, given)
}

// parseClass reads "NAME key=value ...". A class starts from the preset of its name, or else from the workload.
func parseClass(text string, base record.Shape) (record.Class, error) {
	words := strings.Fields(text)
	if len(words) == 0 || strings.Contains(words[0], "=") {
		return record.Class{}, setting.Refuse("mix", "is written as 'NAME weight=3 input-tokens=200 slo=ttft<=1s', once for each class")
	}
	class := record.Class{Name: words[0], Shape: base}
	var preset string
	if _, ok := presets[class.Name]; ok {
		preset = class.Name
	}
	settings := slices.Insert(setting.Bind(&class, ForAll), 1, setting.New("preset", &preset, ""))
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		switch s := settings.Find(strings.ReplaceAll(key, "_", "-")); {
		case s == nil:
			return class, setting.Refuse("mix", "%s: %q is not one of %s", class.Name, key, strings.Join(settings.Keys(), ", "))
		case s.Set(value) != nil:
			return class, setting.Refuse("mix", "%s: %s cannot be %q", class.Name, key, value)
		}
	}
	var err error
	if class.Shape, err = resolveShape(class.Shape, preset, settings.Given); err == nil && (!(class.Weight > 0) || math.IsInf(class.Weight, 0)) {
		err = errors.New("its weight must be above 0")
	}
	if err == nil && class.ImageCount == 0 && (settings.Given("image-size") || settings.Given("image-format")) {
		err = errors.New("its image-size or image-format needs an image-count")
	}
	if err != nil {
		return class, setting.Refuse("mix", "%s: %w", class.Name, err)
	}
	return class, nil
}

// resolveTraffic settles what the requests are: their shape, their mix and their conversations.
func (s *WorkloadSettings) resolveTraffic(w *record.Workload) (err error) {
	if w.Shape, err = resolveShape(w.Shape, s.Preset, s.Given); err != nil {
		return err
	}
	// A class may have images of the workload's size, though the workload has none.
	base := w.Shape
	base.Images = s.w.Images
	for _, text := range s.Mix {
		class, err := parseClass(text, base)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(w.Mix, func(other record.Class) bool { return other.Name == class.Name }) {
			return setting.Refuse("mix", "has two classes called %s", class.Name)
		}
		w.Mix = append(w.Mix, class)
	}
	w.SpanClasses()
	if err := s.resolveTurns(w); err != nil {
		return err
	}
	switch {
	case s.Given("think-time") && (w.Rate > 0 || (w.Sweep != nil && w.Sweep.Rate != nil)) && !w.HasConversations():
		return setting.Refuse("think-time", "under --rate is the pause between turns, and needs --turns above 1; for users who think between requests, give --concurrency alone")
	case s.Given("ramp-to") && (!s.Given("rate") || s.Given("requests") || !(w.RampTo > 0) || w.RampTo > maxRate):
		return setting.Refuse("ramp-to", "is a rate above 0; it needs --rate to start from, and a --duration, not --requests")
	}
	return nil
}

// settling returns how long conversations take to be at their full rate and on every
// turn, or users without them to have all begun.
func settling(w record.Workload) quantity.Duration {
	if !w.HasConversations() {
		return w.ThinkTime.Mean()
	}
	// Nothing is known yet of how long a reply takes. A short warm-up implies short replies.
	reply := min(w.Warmup.Seconds(), 1)
	seconds := float64(w.Turns.Most()-1) * (w.ThinkTime.Mean().Seconds() + reply)
	return quantity.Duration(math.Round(min(seconds, maxSpan.Seconds())*1000)) * quantity.Duration(time.Millisecond)
}
