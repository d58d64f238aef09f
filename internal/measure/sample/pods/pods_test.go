package pods

import (
	"fmt"
	"testing"
)

const listed = `{"items": [
	{"metadata": {"name": "plain", "namespace": "n"}, "status": {"phase": "Running", "podIP": "fd00::1"}},
	{"metadata": {"name": "ports", "namespace": "n"}, "status": {"phase": "Running", "podIP": "192.0.2.2", "conditions": [{"type": "Ready", "status": "False"}]},
	 "spec": {"containers": [{"ports": [{"name": "http", "containerPort": 1}, {"containerPort": 2, "protocol": "UDP"}]}, {"ports": [{"name": "gpu-metrics", "containerPort": 3}]}]}},
	{"metadata": {"name": "noted", "namespace": "n", "annotations": {"prometheus.io/port": "4", "prometheus.io/path": "m"}}, "status": {"podIP": "192.0.2.3"}},
	{"metadata": {"name": "pulling", "namespace": "n"}, "spec": {"nodeName": "a"}, "status": {"phase": "Pending"}},
	{"metadata": {"name": "unplaced"}, "status": {"phase": "Pending"}},
	{"metadata": {"name": "ended"}, "status": {"phase": "Succeeded", "podIP": "192.0.2.4"}}]}`

func TestWhereAPodsMetricsAre(t *testing.T) {
	for typed, want := range map[string]string{
		"kubernetes:app.kubernetes.io/name in (a, b),tier!=x": "[{plain  [http://[fd00::1]:9/metrics] true} {ports  [http://192.0.2.2:3/metrics http://192.0.2.2:1/metrics] false} " +
			"{noted  [http://192.0.2.3:4/m] true} {pulling a [] false}]",
		"kubernetes:a?port=http&path=/x&namespace=*": "[{n/plain  [] true} {n/ports  [http://192.0.2.2:1/x] false} {n/noted  [] true} {n/pulling a [] false}]",
	} {
		selection, err := Parse(typed)
		if err != nil {
			t.Fatal(err)
		}
		selection.ServerPort = "9"
		if found, err := selection.read([]byte(listed)); fmt.Sprint(found) != want {
			t.Errorf("%s: error %v\n got %v\nwant %s", typed, err, found, want)
		}
	}
}

func TestAMistakenSelectionIsRefused(t *testing.T) {
	for _, typed := range []string{"app=vllm", "kubernetes:", "kubernetes:?port=1", "slurm:a", "kubernetes:a?ns=b", "kubernetes:a?namespace=-x", "kubernetes:a?port"} {
		if _, err := Parse(typed); err == nil {
			t.Errorf("%s was taken", typed)
		}
	}
}
