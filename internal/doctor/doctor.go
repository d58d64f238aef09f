// Package doctor finds out what loadcell can do on this machine, by measuring a
// server whose true times are known.
package doctor

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"time"

	"loadcell/internal/doctor/truth"
	"loadcell/internal/judge/sampled"
	"loadcell/internal/judge/summary"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/drive"
	"loadcell/internal/measure/runner"
	"loadcell/internal/measure/target/launch"
	"loadcell/internal/plan"
	"loadcell/internal/record"
)

// The load: with the server's token every 10 ms, 100 streams and 10,000 tokens a second.
const (
	rate, tokens = 100, 100
	window       = 3 * time.Second
	// usableShare of a core is where a trial starts to warn of the client's CPU.
	usableShare = 0.8
	// wantedStreams is what a limit must allow to need no advice.
	wantedStreams = 10_000
	startPatience = 10 * time.Second
)

// Examine measures for a few seconds. serve is the command of a truth.Server, less its port.
func Examine(ctx context.Context, serve []string, watcher runner.Watcher) (*summary.Findings, error) {
	port, err := launch.FreePort()
	if err != nil {
		return nil, err
	}
	server, err := launch.Start(launch.Spec{Command: append(serve, strconv.Itoa(port))})
	if err != nil {
		return nil, err
	}
	defer server.Stop()
	url, client := fmt.Sprintf("http://127.0.0.1:%d", port), &http.Client{Timeout: startPatience, Transport: &http.Transport{DisableKeepAlives: true}}
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if _, err = truth.Fetch(client, url); err == nil {
			break
		} else if time.Since(began) > startPatience || ctx.Err() != nil {
			return nil, fmt.Errorf("the test server did not start: %w", err)
		}
	}
	out, err := os.MkdirTemp("", "loadcell-doctor-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(out) //nolint:errcheck // a temporary directory
	dir, err := runner.Run(ctx, experiment(url, server.PID), runner.Options{Out: out, Watcher: watcher})
	if err != nil {
		return nil, err
	}
	log, err := truth.Fetch(client, url)
	if err != nil {
		return nil, err
	}
	return findingsOf(dir, log)
}

func experiment(url string, pid int) record.Plan {
	return record.Plan{
		Command: "doctor", SampleEvery: plan.DefaultSampleEvery,
		Variants: []record.Variant{{Name: record.DefaultName, URL: url, PID: pid, NoProbe: true}},
		Workloads: []record.Workload{{
			Name: record.DefaultName, Rate: rate, Arrival: quantity.Poisson, Seed: 1,
			Warmup: quantity.Duration(time.Second), Duration: quantity.Duration(window), Timeout: quantity.Duration(time.Minute),
			Shape: record.Shape{InputTokens: quantity.FixedLength(512), OutputTokens: quantity.FixedLength(tokens)},
		}},
	}
}

func findingsOf(dir *record.Dir, log []truth.Entry) (*summary.Findings, error) {
	t, accuracy, err := truth.Check(dir, log)
	if err != nil {
		return nil, err
	}
	f := &summary.Findings{
		Transport: t.Transport, TransportReason: t.Record.TransportReason, ScheduleLag: t.ScheduleLag, TestedTokensPerS: t.OutputTokensPerS.Value,
		Sensors: sensorsOf(t.Resources), NotMeasured: t.NotMeasured, Advice: t.InvalidBecause, Accuracy: accuracy,
	}
	f.CPUPerTokenUS = t.Client.CPUPct.Value / 100 * t.Record.EndedS.Value / float64(truth.Tokens(log)) * 1e6
	f.TokensPerS = usableShare * 1e6 / f.CPUPerTokenUS
	addLimits(f, t.Client.DescriptorLimit, localPorts())
	if lag := f.ScheduleLag.P99.Value; lag > 5 {
		f.Advice = append(f.Advice, fmt.Sprintf("sends were %.0f ms late at p99, so something else is using this machine; measure when it is quiet", lag))
	}
	if t.Resources.OnBattery {
		f.Advice = append(f.Advice, "plug the machine in: trials on battery are left out of comparisons")
	}
	return f, nil
}

func sensorsOf(r sampled.Resources) []string {
	sensors := []string{}
	for _, sensor := range []struct {
		name  string
		works bool
	}{
		{"process CPU", r.CPUS.Known}, {"process memory", r.PeakRSSMB.Known}, {"process disk", r.DiskReadMB.Known},
		{"host CPU", r.SysCPUPct.Known}, {"host memory", r.SysUsedMB.Known}, {"host disk", r.SysDiskReadMB.Known}, {"host network", r.SysNetInMB.Known},
		{"memory pressure", r.PressureMeasured}, {"throttling", r.ThrottleMeasured}, {"GPU use", r.GPUUtilPct.Known}, {"GPU power", r.GPUPowerW.Known},
	} {
		if sensor.works {
			sensors = append(sensors, sensor.name)
		}
	}
	return sensors
}

func addLimits(f *summary.Findings, descriptors, ports record.Count) {
	f.Streams = max(min(drive.MaxInFlight, descriptors.Or(drive.MaxInFlight+runner.SpareDescriptors)-runner.SpareDescriptors, ports.Or(drive.MaxInFlight)), 0)
	if descriptors.Known && descriptors.Value < wantedStreams+runner.SpareDescriptors {
		f.Advice = append(f.Advice, fmt.Sprintf("the limit on open files is %d, and each stream takes one; raise it with `ulimit -n 65536`, or its hard limit in limits.conf", descriptors.Value))
	}
	if ports.Known && ports.Value < wantedStreams {
		f.Advice = append(f.Advice, fmt.Sprintf("there are %d local ports, and each stream takes one; widen net.ipv4.ip_local_port_range", ports.Value))
	}
}

// localPorts is how many ports a client may connect from, where Linux says.
func localPorts() record.Count {
	var first, last int
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	_, err := fmt.Sscan(string(text), &first, &last)
	return record.Count{Value: last - first + 1, Known: err == nil}
}
