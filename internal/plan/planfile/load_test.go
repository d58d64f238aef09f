package planfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

const one = "variants: {a: localhost:8000}\n"

const twoBuilds = `
variants:
  f16: {serve: "llama-server -m model.gguf --port {port}"}
  q8:  {serve: "llama-server -m model.gguf --port {port} -ctk q8_0"}
baseline: q8
workloads:
  long: {input_tokens: 8192, output-tokens: 64, capacity: true, max_rate: 50}
  chat: {input_tokens: 512, output_tokens: 128, rate: 2, duration: 30s, seed: 010}
rounds: 6
derive: {z: 1 + 1, b: 2}
gates:
  same-output: identical()
  latency: {check: ratio("ttft_ms.p95") <= 1.1, when: workload == "chat"}
`

const sweep = `
variants:
  "{model}/{t}":
    matrix: {model: ["a b; 'c'", 3.10], t: [0.5, 1]}
    labels: {file: "{here}/{model}.gguf"}
    serve: server -m {file} -c {ctx} --name=x{model}
    env: {HOST: "127.0.0.1:{port}", KEPT: "${HOME}", N: 01}
    metrics_url: "localhost:{port}/m"
    header: {X-Model: "{model}"}
    extra_body: {temperature: "{t}", user: "u{model}", stop: [null, True, 0x10], big: 12345678901234567890123}
workloads:
  chat:
    matrix: {ctx: [128, 4096], c: [2]}
    input_tokens: "{ctx}"
    concurrency: "{c}"
    setup: ["echo {model} {ctx} {round}", [touch, a b]]
    teardown: echo {url}
`

const merged = `
variants:
  a: &base {url: localhost:1, model: m, no-probe: true, header: ["A: b", C: d]}
  b: {<<: *base, model: n, no_probe: false}
  c: *base
workloads: {plain: }
`

func load(t *testing.T, source string) (plan record.Plan, dir string, err error) {
	t.Helper()
	dir = t.TempDir()
	path := filepath.Join(dir, "e.yaml")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	plan, err = Load(path)
	return plan, dir, err
}

func mustLoad(t *testing.T, source string) (record.Plan, string) {
	t.Helper()
	plan, dir, err := load(t, source)
	if err != nil {
		t.Fatal(err)
	}
	return plan, dir
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	plan, dir := mustLoad(t, "\uFEFF"+one)
	equal(t, plan.Variants, []record.Variant{{Name: "a", URL: "localhost:8000", API: "chat", ReadyTimeout: quantity.Duration(5 * time.Minute)}})
	equal(t, fmt.Sprint(len(plan.Workloads), plan.Workloads[0].Name, plan.Workloads[0].Warmup), "1default5s")
	plan.Variants, plan.Workloads = nil, nil
	equal(t, plan, record.Plan{Command: "run", Here: dir, Rounds: 10, Baseline: "a", SameWithin: 0.03, Threshold: 0.1, SampleEvery: quantity.Duration(100 * time.Millisecond)})
}

func TestTwoBuilds(t *testing.T) {
	plan, _ := mustLoad(t, twoBuilds)
	equal(t, plan.Variants[1].Serve, strings.Fields("llama-server -m model.gguf --port {port} -ctk q8_0"))
	equal(t, []string{plan.Variants[1].URL, plan.Baseline}, []string{"http://127.0.0.1:{port}", "q8"})
	long, chat := plan.Workloads[0], plan.Workloads[1]
	equal(t, []float64{long.Search.MaxRate, float64(long.OutputTokens.Low), chat.Rate, float64(chat.Seed), float64(plan.Rounds)}, []float64{50, 64, 2, 10, 6})
	equal(t, plan.Derive, []record.Formula{{Name: "z", Expr: "1 + 1"}, {Name: "b", Expr: "2"}})
	equal(t, plan.Gates, []record.Gate{{Name: "same-output", Expr: "identical()"}, {Name: "latency", Expr: `ratio("ttft_ms.p95") <= 1.1`, When: `workload == "chat"`}})
}

func TestMatrix(t *testing.T) {
	plan, dir := mustLoad(t, sweep)
	var names []string
	for _, v := range plan.Variants {
		names = append(names, v.Name)
	}
	equal(t, names, []string{"a b; 'c'/0.5", "a b; 'c'/1", "3.10/0.5", "3.10/1"})
	v, w := plan.Variants[0], plan.Workloads[1]
	equal(t, v.Serve, []string{"server", "-m", dir + "/a b; 'c'.gguf", "-c", "{ctx}", "--name=xa b; 'c'"})
	equal(t, v.Env, map[string]string{"HOST": "127.0.0.1:{port}", "KEPT": "${HOME}", "N": "01"})
	equal(t, append(v.Headers, v.MetricsURLs...), []string{"X-Model: a b; 'c'", "localhost:{port}/m"})
	equal(t, v.ExtraBody, `{"temperature":0.5,"user":"ua b; 'c'","stop":[null,true,16],"big":12345678901234567890123}`)
	equal(t, plan.Variants[3].Labels, map[string]string{"model": "3.10", "t": "1", "file": dir + "/3.10.gguf"})
	equal(t, fmt.Sprint(w.Name, " ", w.InputTokens, w.Concurrency), "chat-4096-2 4096 2")
	equal(t, w.Hooks, record.Hooks{Setup: [][]string{{"echo", "{model}", "4096", "{round}"}, {"touch", "a b"}}, Teardown: [][]string{{"echo", "{url}"}}})
}

func TestAReferenceForEachWorkloadOfAMatrix(t *testing.T) {
	plan, _ := mustLoad(t, "variants: {a: {}, b: {}}\nworkloads: {w: {command: x, matrix: {k: [4, 8]}}}\nreference: {w-4: a-w-4-1, w-8: b-w-8-2}")
	equal(t, plan.Workload("w-4").Reference, "a-w-4-1")
	equal(t, plan.Workload("w-8").Reference, "b-w-8-2")
}

func TestAnchorsAndMerges(t *testing.T) {
	plan, _ := mustLoad(t, merged)
	want := plan.Variants[0]
	equal(t, want.Headers, []string{"A: b", "C: d"})
	want.Name = "c"
	equal(t, plan.Variants[2], want)
	want.Name, want.Model, want.NoProbe = "b", "n", false
	equal(t, plan.Variants[1], want)
}

// shapeMistakes are those that the schema catches too.
var shapeMistakes = map[string]string{
	"rounds: 3":                     "1: the experiment needs variants",
	"[a]":                           "1: want a mapping with variants",
	"variants: {}":                  "1: variants: give at least one variant",
	"variants: [a]":                 "1: variants: want a mapping",
	"variants: {a: 8000}":           `1: variant "a": want a URL`,
	"variants: {a: {serve: []}}":    `1: variant "a": serve: the command is empty`,
	"variants:\n a:\n  serv: x":     `3: variant "a": unknown key "serv"; did you mean "serve"?`,
	one + "round: 3":                `2: unknown key "round"; did you mean "rounds"?`,
	one + "rounds: 1.5":             "2: rounds: want a whole number, got 1.5",
	one + "rounds: '3'":             "2: rounds: want a whole number, got text",
	one + "rounds:":                 "2: rounds: want a whole number, got nothing",
	one + "keep_running: yes":       "2: keep_running: want true or false",
	one + "env: [A=b]":              "2: env: want a mapping",
	one + "derive: {a b: 1}":        `2: derive: "a b" cannot name a metric`,
	one + "gates: {g: ' '}":         `2: gates: "g": the expression is empty`,
	one + "gates: {g: {when: 1}}":   `2: gates: "g": give its condition as expr`,
	one + "workloads: {w: 3}":       `2: workload "w": want a mapping`,
	one + "workloads: {w: {url: }}": `2: workload "w": unknown key "url"`,

	one + "gates: {g: {expr: 1, that: 1}}":        `2: gates: "g": that: give only one of`,
	one + "workloads: {w: {input_tokens: {ctx}}}": `2: workload "w": input_tokens: YAML reads a bare {ctx} as a mapping`,
	one + "workloads: {w: {matrix: {a: []}}}":     `2: workloads: "w": matrix: a needs a list`,
	one + "workloads: {w: {matrix: {a: [[1]]}}}":  `2: workload "w": matrix: a: want one value, got a list`,
	one + "workloads: {w: {labels: {a b: 1}}}":    `2: workloads: "w": labels: "a b" cannot be a placeholder`,
	"variants: {a: {url: h, extra_body: [1]}}":    `1: variant "a": extra_body: want a mapping or JSON text`,
	"variants: {a: {url: h, args: {k}}}":          `1: variant "a": args: YAML reads a bare {k}`,
	"variants: {a: {url: h, args: {k: 4}}}":       `1: variant "a": args: want a command`,
	"variants: {a: {url: h, header: 1}}":          `1: variant "a": header: want 'Name: value'`,
}

var otherMistakes = map[string]string{
	"variants: {a: {model: m}}":  `1: variant "a": give url`,
	"# nothing":                  "1: the file is empty",
	one + "a: [\n":               "3: not valid YAML",
	one + "\nb: \xff":            "3: not valid YAML",
	one + "---\n" + one:          "2: a second document",
	one + one:                    `2: "variants" is given twice, first on line 1`,
	one + "env: &a {b: *a}":      "2: the alias *a is inside its own anchor",
	one + "env: {a: !secret b}":  `2: the tag "!secret" means nothing`,
	one + "rounds: 0":            "2: rounds must be from 1",
	one + "same_within: 3":       "2: same_within: want a share",
	one + "sample_every: 1us":    "2: sample_every must be at least",
	one + "baseline: b":          `2: baseline: no variant is called "b"; choose from a`,
	one + "setup: a | b":         "2: setup: the command has an open quote",
	one + "setup: [rm, -r, x]":   "2: setup: a list here holds whole commands",
	one + "setup: echo {port}":   "2: setup: {port} is known only to",
	"variants:\n a:\n  serve: x": `3: variant "a": serve is not told where to listen`,
	"variants: {a: 'h:{port}'}":  `1: variant "a": url has {port}, but no server`,

	one + "keep_running: true\nkeep-running: true":                                `3: "keep_running" is given twice`,
	"variants:\n a:\n  url: ftp://h":                                              `3: variant "a": the URL must look like`,
	"variants:\n a:\n  serve: x {prot}":                                           `3: variant "a": serve: unknown placeholder {prot}; did you mean {port}?`,
	"variants:\n a:\n  url: h\n  extra_body: '[1'":                                `4: variant "a": extra_body`,
	"variants: {a: {url: h, labels: {t: 1}, extra_body: {x: {t}}}}":               `1: variant "a": extra_body: YAML reads a bare {t}`,
	"variants: {a: {url: h, labels: {port: 1}}}":                                  `1: variants: "a": labels: loadcell fills in {port} itself`,
	"variants: {'{x}': {url: h, matrix: {x: [1], y: [1, 2]}}}":                    `1: two variants are called "1"`,
	"variants:\n a-1: h\n a: {url: h, matrix: {x: [1]}}":                          `3: two variants are called "a-1", the first from line 2`,
	one + "workloads:\n w:\n  seed: 1\n  max-rate: 2":                             `5: workload "w": max_rate is for a capacity search`,
	one + "workloads:\n w:\n  duration: 1s\n  requests: 2":                        `4: workload "w": give duration or requests`,
	one + "workloads: {w: {matrix: {c: [1, x]}, concurrency: '{c}'}}":             `2: workload "w-x": concurrency: want a whole number, got "x"`,
	sweep + "keep_running: true":                                                  `6: variant "a b; 'c'/0.5": serve: {ctx} is a workload's label`,
	sweep + "  other: {}":                                                         `6: variant "a b; 'c'/0.5": serve: {ctx} is a label of only 2 of the 3 workloads`,
	"variants: {a: {url: h, model: '{x}'}}\nworkloads: {w: {labels: {x: small}}}": `1: variant "a": model: {x} is known only to the commands and env`,
}

func TestMistakesHaveAFileALineAndAReason(t *testing.T) {
	for _, mistakes := range []map[string]string{shapeMistakes, otherMistakes} {
		for source, want := range mistakes {
			if _, _, err := load(t, source); err == nil || !strings.Contains(err.Error(), "e.yaml:"+want) {
				t.Errorf("%q\ngot  %v\nwant %s", source, err, want)
			}
		}
	}
}

func square(side int) string {
	values := make([]int, side)
	for i := range values {
		values[i] = i
	}
	axis, _ := json.Marshal(values)
	return fmt.Sprintf("variants: {a: {url: h, matrix: {x: %s}}}\nworkloads: {w: {matrix: {y: %[1]s}}}", axis)
}

func TestLimits(t *testing.T) {
	plan, _ := mustLoad(t, square(100))
	equal(t, len(plan.Variants)*len(plan.Workloads), maxCells)

	var aliases, axes strings.Builder
	for i := range 70 {
		fmt.Fprintf(&aliases, "k%d: &k%[1]d [*k%d, *k%[2]d]\n", i+1, i)
		fmt.Fprintf(&axes, "x%d: [0, 1], ", i)
	}
	for _, c := range []struct{ source, want string }{
		{square(101), "limit of 10000 cells"},
		{"variants: {a: {url: h, matrix: {" + axes.String() + "}}}", "limit of 10000 cells"},
		{"k0: &k0 x\n" + aliases.String(), "aliases expand the file past the limit of 64 MiB"},
		{"variants: {a: {url: h, labels: {x: " + strings.Repeat("x", 1<<16) + "}, model: '" + strings.Repeat("{x}", 1<<11) + "'}}", "expands past the limit of 64 MiB"},
		{one + strings.Repeat("#", 1<<20), "limit of 1 MiB"},
	} {
		if _, _, err := load(t, c.source); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

// A file gives either a problem with a line, or a plan that run.json can hold unchanged.
func FuzzRead(f *testing.F) {
	for _, source := range []string{one, twoBuilds, sweep, merged} {
		f.Add([]byte(source))
	}
	for source := range shapeMistakes {
		f.Add([]byte(source))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		plan, err := read(data, "/dir", "run", nil)
		if err != nil {
			if p, ok := errors.AsType[*problem](err); !ok || p.line < 1 {
				t.Fatalf("no line: %v", err)
			}
			return
		}
		stored, err := json.Marshal(plan)
		var back record.Plan
		if err := errors.Join(err, json.Unmarshal(stored, &back)); err != nil {
			t.Fatal(err)
		}
		again, _ := json.Marshal(back)
		equal(t, string(again), string(stored))
		if cells := len(plan.Variants) * len(plan.Workloads); cells < 1 || cells > maxCells || plan.Variant(plan.Baseline).Name == "" {
			t.Fatalf("%d cells, baseline %q", cells, plan.Baseline)
		}
	})
}

func TestTheConversationIsLeftForEachRequestToFill(t *testing.T) {
	plan, _, err := load(t, `
variants:
  a: {url: localhost:1, labels: {pool: p}, header: ["A: {pool}-{conversation}", B: "{conversation}", C: {conversation}]}
workloads: {w: }`)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(plan.Variants[0].Headers); got != "[A: p-{conversation} B: {conversation} C: {conversation}]" {
		t.Error(got)
	}
	if _, _, err = load(t, `{variants: {a: {url: localhost:1, model: "{conversation}"}}, workloads: {w: }}`); !strings.Contains(fmt.Sprint(err), "only in the value of a header") {
		t.Error(err)
	}
}
