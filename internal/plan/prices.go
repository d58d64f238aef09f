package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

// SetPrices gives variants the values of --gpu-count and --cost-per-hour.
func SetPrices(variants []record.Variant, gpus, costs []string) error {
	if err := cmp.Or(
		setByVariant(variants, "--gpu-count", gpus, func(v *record.Variant, n float64) { v.GPUCount = n }),
		setByVariant(variants, "--cost-per-hour", costs, func(v *record.Variant, n float64) { v.CostPerHour = n }),
	); err != nil {
		return err
	}
	isShared := len(costs) == 1 && !strings.Contains(costs[0], "=")
	if isShared && slices.ContainsFunc(variants, func(v record.Variant) bool { return v.GPUCount != variants[0].GPUCount }) {
		return fmt.Errorf("--cost-per-hour is for a whole server, and these have different numbers of GPUs; give each its own, as in %s=%s", variants[0].Name, costs[0])
	}
	return nil
}

// setByVariant takes NAME=N for a variant or all those of a folder, and N for the rest. The longest name wins.
func setByVariant(variants []record.Variant, flag string, specs []string, set func(*record.Variant, float64)) error {
	nameEnd := func(spec string) int { return strings.LastIndexByte(spec, '=') }
	names := lists.Mapped(variants, func(v record.Variant) string { return v.Name })
	given := map[string]bool{}
	for _, spec := range slices.SortedFunc(slices.Values(specs), func(a, b string) int { return cmp.Compare(nameEnd(a), nameEnd(b)) }) {
		name := strings.TrimRight(strings.TrimSpace(spec[:max(nameEnd(spec), 0)]), `/\`)
		n, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(spec[nameEnd(spec)+1:]), "$"), 64)
		if err != nil || !(n > 0) || math.IsInf(n, 0) {
			return fmt.Errorf("%s takes a number above 0, alone or as in %s=4, not %q", flag, names[0], spec)
		}
		if given[name] {
			return fmt.Errorf("%s has two numbers for %s; write decimals with a point", flag, cmp.Or(name, "all variants"))
		}
		for i := range variants {
			if name == "" || strings.HasPrefix(names[i]+"/", name+"/") {
				set(&variants[i], n)
				given[name] = true
			}
		}
		if !given[name] {
			return fmt.Errorf("%s: there is no variant %q, only %s", flag, name, strings.Join(names, ", "))
		}
	}
	return nil
}
