package planfile

import (
	"slices"
	"strings"
	"testing"

	"loadcell/internal/judge/tuning"
)

const tunedVariant = `variants:
  s:
    serve: "server --port {port} -b {batch} -ub {ubatch} --kv {kv}"
    matrix: {batch: [64, 128, 256], ubatch: [128, 64], kv: [f16, q8-0]}
`

func TestATunedMatrixIsNotExpanded(t *testing.T) {
	var axes []string
	for name := range strings.FieldsSeq("a b c d e f g h i j k l m n o p q r s t") {
		axes = append(axes, name+": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]")
	}
	plan, _ := mustLoad(t, `variants: {s: {serve: "server {port} {a} {t} {workload}", matrix: {`+strings.Join(axes, ", ")+"}}}\ntune: {minimize: ttft_ms.p95, where: a <= t}")
	point := make([]int, len(axes))
	point[0], point[19] = 3, 7
	variant, err := plan.Tune.Matrix.Variant(point)
	if err != nil || len(plan.Variants) != 1 || plan.Tune.Starts != 30 || !slices.Equal(variant.Serve, []string{"server", "{port}", "3", "7", "{workload}"}) {
		t.Fatalf("%d variants, and %v: %v", len(plan.Variants), variant.Serve, err)
	}
	isAllowed := plan.Tune.Matrix.Allows(point)
	if point[0] = 8; !isAllowed || plan.Tune.Matrix.Allows(point) {
		t.Error("where does not decide")
	}
}

func TestTheBaselineOfATuning(t *testing.T) {
	for more, want := range map[string]string{
		"tune: {maximize: output_tokens_per_s}":                                        "s-64-128-f16",
		"tune: {maximize: output_tokens_per_s, where: ubatch <= batch}":                "s-64-64-f16",
		"tune: {maximize: output_tokens_per_s, baseline: {batch: 256}}":                "s-256-128-f16",
		"tune: {maximize: output_tokens_per_s}\nbaseline: s-128-64-q8-0":               "s-128-64-q8-0",
		"  old: localhost:1\ntune: {maximize: output_tokens_per_s}\nbaseline: old":     "old",
		"tune: {maximize: output_tokens_per_s / batch, where: 'kv != \"f16\"'}":        "s-64-128-q8-0",
		"tune: {maximize: output_tokens_per_s}\ngates: {g: 'ratio(\"cpu_s\") <= 1.1'}": "s-64-128-f16",
	} {
		if plan, _ := mustLoad(t, tunedVariant+more); plan.Baseline != want || len(plan.Variants) != 1 || plan.Variants[0].Name != want {
			t.Errorf("%s: the baseline is %s", more, plan.Baseline)
		}
	}
}

func TestTuneDeclaresADirection(t *testing.T) {
	plan, _ := mustLoad(t, tunedVariant+"derive: {worth: output_tokens_per_s / batch}\ntune: {maximize: worth}")
	if len(plan.Derive) != 1 || !plan.Derive[0].HigherIsBetter.Value {
		t.Errorf("%+v", plan.Derive)
	}
}

func TestMistakesInTune(t *testing.T) {
	for more, want := range map[string]string{
		"tune: {starts: 3}":                                                  ":5: tune: give either maximize or minimize",
		"tune: {maximize: cpu_s, minimize: cpu_s}":                           "give either maximize or minimize",
		"tune:\n  maximize: output_token_per_s":                              ":6: tune: maximize:",
		"tune: {maximise: cpu_s}":                                            `did you mean "maximize"`,
		"tune: {minimize: cpu_s, starts: 10001}":                             "starts must be from 2 to 10000",
		"tune: {maximize: capacity_rps}":                                     "needs a workload with capacity: true",
		"tune: {maximize: 'ratio(\"cpu_s\")'}":                               "without ratio or baseline",
		"tune: {minimize: cpu_s, where: bach > 1}":                           "batch",
		"tune: {minimize: cpu_s, where: batch > 999}":                        "holds for no combination",
		"tune: {minimize: cpu_s, baseline: {batch: 65}}":                     "the matrix has no such batch",
		"tune: {minimize: cpu_s, baseline: s-65}":                            `no combination is called "s-65"`,
		"tune: {minimize: cpu_s, baseline: {}, where: batch > 64}":           "where excludes it",
		"  old: localhost:1\ntune: {minimize: cpu_s}":                        "name it as the baseline",
		"tune: {minimize: cpu_s}\nworkloads: {a: , b: }":                     "takes one workload",
		"tune: {minimize: cpu_s}\nkeep_running: true":                        "cannot go with keep_running",
		"  t: {url: localhost:1, matrix: {a: [1]}}\ntune: {minimize: cpu_s}": "needs one variant with a matrix",
	} {
		if _, _, err := load(t, tunedVariant+more); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", more, err)
		}
	}
	const key = "sk-abcdefghijklmnop1234"
	_, _, err := load(t, `variants: {s: {serve: "server {port} --api-key {key}", matrix: {key: [a, `+key+"]}}}\ntune: {minimize: cpu_s}")
	if err == nil || !strings.Contains(err.Error(), "is a credential") || strings.Contains(err.Error(), key) {
		t.Error(err)
	}
}

func TestWhereReadsValuesAsTheSearchDoes(t *testing.T) {
	for where, want := range map[string]string{
		`step <= size and wait < 0.1`:       "2k 1k 20ms, 16k 1k 20ms, 16k 4k 20ms",
		`size == "2k" and wait == 1`:        "2k 1k 1s, 2k 4k 1s",
		`size == "auto" and step == 4096`:   "auto 4k 20ms, auto 4k 1s",
		`twin.startswith("4k") and wait==1`: "2k 4k 1s, 16k 4k 1s, auto 4k 1s",
	} {
		plan, _ := mustLoad(t, `variants: {s: {serve: "server {port} {size} {step} {wait}", labels: {twin: "{step}"}, matrix: {size: [2k, 16k, auto], step: [1k, 4k], wait: [20ms, 1s]}}}
tune: {minimize: cpu_s, where: '`+where+"'}")
		var allowed []string
		for point := range tuning.SpaceOf(&plan).Listed {
			if variant, _ := plan.Tune.Matrix.Variant(point); plan.Tune.Matrix.Allows(point) {
				allowed = append(allowed, strings.Join(variant.Serve[2:], " "))
			}
		}
		isNoted := strings.Contains(strings.Join(plan.Notes, " "), "no answer for size=auto")
		if got := strings.Join(allowed, ", "); got != want || isNoted != strings.HasPrefix(where, "step") {
			t.Errorf("%s allows %s, with the notes %q", where, got, plan.Notes)
		}
	}
}

func TestTheBaselineOfAHugeMatrixIsTheFirstThatWhereAllows(t *testing.T) {
	var axes []string
	for name := range strings.FieldsSeq("a b c d e f g h i j k l") {
		axes = append(axes, name+": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]")
	}
	plan, _ := mustLoad(t, `variants: {s: {serve: "server {port}", matrix: {`+strings.Join(axes, ", ")+"}}}\ntune: {minimize: cpu_s, where: a == b and c == 7}")
	if plan.Baseline != "s-0-0-7-0-0-0-0-0-0-0-0-0" {
		t.Error(plan.Baseline)
	}
}

func TestTunedEmbeddingsHaveTheirOutputChecked(t *testing.T) {
	plan, _ := mustLoad(t, `variants: {s: {serve: "server {port} {n}", api: embeddings, matrix: {n: [1, 2]}}}`+"\ntune: {maximize: inputs_per_s}")
	if !tuning.NewLedger(&plan, nil).ChecksOutput() {
		t.Error("wrong vectors could win")
	}
}
