package runner

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loadcell/internal/measure/api/engines"
	"loadcell/internal/measure/drive"
	"loadcell/internal/measure/workload"
	"loadcell/internal/plan"
	"loadcell/internal/record"
)

func TestOnlyMeasuredMissesCountTowardHalting(t *testing.T) {
	l := &load{Trial: &drive.Trial{Workload: mustResolve(t, "--rate 5 --warmup 1s --duration 2s")}}
	for _, r := range []record.Request{{AdmittedS: 0.5}, {AdmittedS: 1.5, QueuedS: 1}, {AdmittedS: 2}, {AdmittedS: 9, QueuedS: 7}, {AdmittedS: 3.1}} {
		l.count(&r)
	}
	if l.missed != 2 {
		t.Errorf("%d misses, want the 2 that arrived in the window", l.missed)
	}
}

func TestAFolderWithNoRunIsNotResumed(t *testing.T) {
	for _, out := range []string{t.TempDir(), filepath.Join(t.TempDir(), "typo")} {
		_, err := OpenRun(record.Plan{}, Options{Out: out, Resume: true})
		if left, _ := os.ReadDir(out); err == nil || !strings.Contains(err.Error(), "holds no run") || len(left) > 0 {
			t.Errorf("%v, and %d files were made", err, len(left))
		}
	}
}

func TestSamplingIsCheckedAndPartOfALoad(t *testing.T) {
	for _, flags := range []string{"--temperature -0.1", "--temperature 2.5", "--temperature NaN", "--top-p 0", "--top-p 1.1", "--top-p NaN"} {
		if _, err := resolve(flags); err == nil || !strings.Contains(err.Error(), strings.Fields(flags)[0]) {
			t.Errorf("%s gives %v", flags, err)
		}
	}
	var loads []string
	for _, flags := range []string{"", "--temperature 0", "--temperature 0.7", "--temperature 0.7 --top-p 0.9"} {
		experiment := record.Plan{Workloads: []record.Workload{mustResolve(t, flags)}}
		loads = append(loads, plan.Loads(&experiment)[record.DefaultName].SHA256)
	}
	if loads[0] != loads[1] || len(slices.Compact(slices.Clone(loads))) != 3 {
		t.Errorf("only the first two loads are the same, but their hashes are %v", loads)
	}
}

func TestOnlyTheIdentityPassSkipsLlamasCache(t *testing.T) {
	r := newRowRunner(t, "", record.Variant{Name: "a", URL: "127.0.0.1:1"})
	for _, c := range []struct {
		role   record.Role
		engine string
		want   bool
	}{{record.RoleIdentity, engines.Llama, true}, {record.RoleMeasure, engines.Llama, false}, {record.RoleIdentity, "vllm", false}} {
		spec := r.spec("a", c.role, 0)
		spec.workload = mustResolve(t, "")
		spec.server.Engine = c.engine
		if err := spec.target.Connect(); err != nil {
			t.Fatal(err)
		}
		driver, _, err := r.driver(t.Context(), spec)
		if err != nil {
			t.Fatal(err)
		}
		if body := driver.Body(workload.Item{Prompt: "hello"}); bytes.Contains(body, []byte(`"cache_prompt":false`)) != c.want {
			t.Errorf("%+v sends %s", c, body)
		}
		spec.target.Client.Close()
	}
}
