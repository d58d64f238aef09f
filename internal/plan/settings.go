// Package plan turns settings into a plan, and tells what may be written down of one and whether two are the same.
// The settings are declared on the fields of record's types, in the tags that package setting describes.
package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/frontier"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/setting"
	"loadcell/internal/measure/api"
	"loadcell/internal/measure/wire"
	"loadcell/internal/record"
)

// DefaultSampleEvery is the period of resource samples.
const DefaultSampleEvery = quantity.Duration(100 * time.Millisecond)

// The scopes of settings, which a for tag names.
const (
	// ForAll has the settings without that tag.
	ForAll = ""
	// ForFile has those that only an experiment file sets.
	ForFile = "file"
	// ForRounds and ForVerdicts have a plan's, for the commands that have rounds, and that judge a load.
	ForRounds   = "rounds"
	ForVerdicts = "verdicts"
	// ForEarly is for those whose rounds may stop early.
	ForEarly = "early"
	// ForFixedLoad, ForCommand and ForWatch have those of one kind of workload.
	ForFixedLoad = "fixed"
	ForCommand   = "command"
	ForWatch     = "watch"
	// ForSampling has those of a variant that say what to sample, which a watch takes too.
	ForSampling = "sampling"
)

// Settings is a whole plan as it is being set.
type Settings struct {
	setting.List
	Plan record.Plan
}

// NewSettings returns the defaults, and the settings of those scopes.
func NewSettings(scopes ...string) *Settings {
	s := &Settings{Plan: record.Plan{SameWithin: compare.DefaultSameWithin, Threshold: frontier.DefaultThreshold, SampleEvery: DefaultSampleEvery}}
	s.List = setting.Bind(&s.Plan, scopes...)
	return s
}

// ApplyTo sets in another plan what was given, and what that leaves open. Nothing is turned off.
func (s *Settings) ApplyTo(other *record.Plan) error {
	fields := setting.Fields(other)
	for _, own := range s.List {
		if value := fields.Find(own.Name).Value; value.IsZero() || (own.Given && !own.Value.IsZero()) {
			value.Set(own.Value)
		}
	}
	return s.CheckBounds()
}

// VariantSettings is a variant as it is being set.
type VariantSettings struct {
	setting.List
	Variant record.Variant
}

// NewVariantSettings returns the default variant, with the settings of those scopes and of sampling.
func NewVariantSettings(name string, scopes ...string) *VariantSettings {
	s := &VariantSettings{Variant: record.Variant{Name: name}}
	s.List = setting.Bind(&s.Variant, append(scopes, ForSampling)...)
	if choice := s.Find("api"); choice != nil {
		choice.Help = fmt.Sprintf(choice.Help, strings.Join(api.Names(), ", "))
	}
	return s
}

// Resolve checks the settings, and returns the variant at those URLs.
func (s *VariantSettings) Resolve(urls ...string) (record.Variant, error) {
	v, err := s.ResolveSampling()
	if err != nil {
		return v, err
	}
	if !slices.Contains([]string{"", wire.Kernel, wire.Portable}, v.Transport) {
		return v, setting.Refuse("transport", "must be %s or %s", wire.Kernel, wire.Portable)
	}
	v.SetURLs(SplitURLs(urls...))
	for i, one := range v.AtEachURL() {
		endpoint, err := api.NewEndpoint(one)
		switch {
		case err != nil:
			return v, err
		case i > 0 && endpoint.API.Name != v.API:
			return v, setting.Blame(fmt.Errorf("the URLs of one variant must have one API, and these have %s and %s", v.API, endpoint.API.Name), "url")
		}
		v.API = endpoint.API.Name
	}
	return v, nil
}

// CanSharePrice reports whether the variants without a price have as many GPUs as each other.
func CanSharePrice(variants []record.Variant) bool {
	unpriced := slices.DeleteFunc(slices.Clone(variants), func(v record.Variant) bool { return v.CostPerHour > 0 })
	return !slices.ContainsFunc(unpriced, func(v record.Variant) bool { return v.GPUCount != unpriced[0].GPUCount })
}

// SplitURLs takes apart those that are lists with commas. In a query or a password, a comma is only a comma.
func SplitURLs(typed ...string) (urls []string) {
	for _, text := range typed {
		if strings.ContainsAny(text, "?@") {
			urls = append(urls, text)
		} else {
			urls = append(urls, strings.Split(text, ",")...)
		}
	}
	return urls
}

// ResolveSampling checks the settings of a variant that is only sampled.
func (s *VariantSettings) ResolveSampling() (record.Variant, error) {
	v := s.Variant
	if err := resolveMetrics(&v); err != nil {
		return v, err
	}
	targets := slices.DeleteFunc([]string{"pid", "process", "container"}, func(name string) bool { return !s.Given(name) })
	for _, name := range targets {
		if s.Find(name).String() == "" {
			return v, setting.Refuse(name, "is empty")
		}
	}
	switch {
	case s.Given("pid") && v.PID < 1:
		return v, setting.Refuse("pid", "must be a process id, above 0")
	case len(targets) > 1:
		return v, setting.Blame(errors.New("give only one of --pid, --process and --container"), targets...)
	case len(targets) > 0 && v.NoSample:
		return v, setting.Refuse("no-sample", "cannot go with --pid, --process or --container")
	}
	return v, s.CheckBounds()
}
