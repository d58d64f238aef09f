package exporter

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"loadcell/internal/measure/sample/sampletest"
	"loadcell/internal/record"
)

func pageOf(text string) Page {
	page := Page{}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if end := strings.IndexAny(line, "{ "); end > 0 {
			page.Add(line[:end], []byte(line[end:]))
		}
	}
	return page
}

// readLast gives a meter a page a second, of which "" is a scrape that failed.
func readLast(t *testing.T, kind *Kind, name string, pages ...string) (record.Sample, *sampletest.Notes) {
	t.Helper()
	meter, notes := kind.NewMeter(name), &sampletest.Notes{}
	var last record.Readings
	for i, text := range pages {
		if page := pageOf(text); text != "" {
			for _, other := range Kinds {
				if other.IsOn(page) != (other == kind) {
					t.Errorf("is the page one of %s: %v", other.Source, other.IsOn(page))
				}
			}
			last = meter.Read(page, time.Unix(int64(1+i), 0), nil, notes)
		}
	}
	return record.Sample{Readings: last}, notes
}

func dcgm(labels string, watts, joules, usedMB int) string {
	return strings.ReplaceAll(fmt.Sprintf(`DCGM_FI_DEV_POWER_USAGE@ %d
		DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION@ %d000
		DCGM_FI_DEV_FB_USED@ %d
`, watts, joules, usedMB), "@", "{"+labels+`,modelName="NVIDIA \"H100\", UUID=\"x\""}`)
}

func TestEachGPUCountsOnce(t *testing.T) {
	page := func(joules int) string {
		return dcgm(`gpu="0",UUID="shared",pod="a"`, 300, joules, 100) + dcgm(`gpu="0",UUID="shared",pod="b"`, 300, joules, 100) +
			dcgm(`gpu="1",UUID="split",GPU_I_ID="1"`, 200, joules, 10) + dcgm(`gpu="1",UUID="split",GPU_I_ID="2"`, 200, joules, 20) +
			"DCGM_FI_DEV_GPU_UTIL{UUID=\"shared\"} 90\nDCGM_FI_DEV_GPU_UTIL{UUID=\"split\"} 30\n"
	}
	got, _ := readLast(t, gpus, "", page(1000), page(1250))
	sampletest.Expect(t, got, `"gpu_util_pct":60,"gpu_mem_used_mb":130,"gpu_power_w":500,"gpu_energy_j":500,"gpus_read":2,"unchanged_s":0`)
}

func TestAMDsPartitionsShareTheirCardsPower(t *testing.T) {
	for _, prefix := range []string{"", "amd_"} {
		page := func(joules int) string {
			return strings.ReplaceAll(fmt.Sprintf(`@gpu_power_usage{gpu_id="0",gpu_partition_id="0"} 0
				@gpu_package_power{gpu_id="0",gpu_partition_id="0"} 600
				@gpu_package_power{gpu_id="1",gpu_partition_id="1"} 0
				@gpu_energy_consumed{gpu_id="0",gpu_partition_id="0"} %de6
				@gpu_energy_consumed{gpu_id="1",gpu_partition_id="1"} 0
				@gpu_gfx_activity{gpu_id="0",gpu_partition_id="0"} 100
				@gpu_gfx_activity{gpu_id="1",gpu_partition_id="1"} 0
				@gpu_used_vram{gpu_id="0",gpu_partition_id="0"} 7
				@gpu_used_vram{gpu_id="1",gpu_partition_id="1"} 2`, joules), "@", prefix)
		}
		got, _ := readLast(t, gpus, "", page(50), page(640))
		sampletest.Expect(t, got, `"gpu_util_pct":50,"gpu_mem_used_mb":9,"gpu_power_w":600,"gpu_energy_j":590,"gpus_read":1,"unchanged_s":0`)
	}
}

func TestEnergyIsNeverTooLow(t *testing.T) {
	at := func(joules int) string { return dcgm(`UUID="a"`, 100, joules, 1) }
	gauge := func(watts int) string { return fmt.Sprint(`DCGM_FI_DEV_POWER_USAGE{UUID="a"} `, watts) }
	outage := make([]string, 9)
	for name, c := range map[string]struct {
		pages []string
		want  record.Number
	}{
		"the counter, not the gauge": {[]string{at(1000), at(1070)}, record.Some(70.0)},
		"across an outage":           {slices.Concat([]string{at(1000)}, outage, []string{at(1700)}), record.Some(700.0)},
		"across a reset":             {[]string{at(1000), at(1070), at(5), at(75)}, record.Some(240.0)},
		"across a stray zero":        {[]string{at(9e6), at(0), at(9e6 + 150)}, record.Some(200.0)},
		"a zero on a young counter":  {[]string{at(9000), at(0), at(9150)}, record.Some(200.0)},
		"a counter that is always 0": {[]string{at(0), dcgm(`UUID="a"`, 300, 0, 1)}, record.Some(200.0)},
		"without a counter":          {[]string{gauge(100), gauge(100), gauge(200)}, record.Some(300.0)},
		"a reset in an outage":       {slices.Concat([]string{at(1000)}, outage, []string{at(5), at(75)}), record.Number{}},
		"an outage of a gauge":       {slices.Concat([]string{gauge(100)}, outage, []string{gauge(101)}), record.Number{}},
		"a GPU goes":                 {[]string{at(1) + dcgm(`UUID="b"`, 1, 1, 1), at(2)}, record.Number{}},
		"a GPU comes":                {[]string{at(1), at(2) + dcgm(`UUID="b"`, 1, 1, 1), at(3) + dcgm(`UUID="b"`, 1, 2, 1)}, record.Number{}},
	} {
		got, notes := readLast(t, gpus, "", c.pages...)
		if joules := got.Readings[record.GPUEnergyJ]; joules != c.want || (len(notes.Missing) == 0) != c.want.Known {
			t.Errorf("%s: got %v with the notes %v, want %v", name, joules, notes.Missing, c.want)
		}
	}
}

func TestAReadingThatIsServedAgainGivesNoEnergy(t *testing.T) {
	page := dcgm(`UUID="a"`, 100, 1000, 1)
	got, _ := readLast(t, gpus, "", page, page, page)
	sampletest.Expect(t, got, `"gpu_mem_used_mb":1,"gpu_power_w":100,"gpus_read":1,"unchanged_s":2`)
}

func TestAStuckCounterDoesNotPassForAGPUAtRest(t *testing.T) {
	page := func(a, b int) string { return dcgm(`UUID="a"`, 100, 1000+a, 1) + dcgm(`UUID="b"`, 100, 1000+b, 1) }
	var pages []string
	for second := range 8 {
		pages = append(pages, page(100*second, 0))
	}
	stuck, notes := readLast(t, gpus, "", pages...)
	sampletest.Expect(t, stuck, `"gpu_mem_used_mb":2,"gpu_power_w":200,"gpus_read":2,"unchanged_s":7`)
	if !strings.Contains(fmt.Sprint(notes.Missing), "GPU b stands still") {
		t.Errorf("the notes are %v", notes.Missing)
	}
	inTurns, _ := readLast(t, gpus, "", page(0, 0), page(200, 0), page(200, 200), page(400, 200), page(400, 400))
	sampletest.Expect(t, inTurns, `"gpu_mem_used_mb":2,"gpu_power_w":200,"gpu_energy_j":800,"gpus_read":2,"unchanged_s":0`)
}

func TestADriversCodeForAnErrorIsNoReading(t *testing.T) {
	for _, text := range []string{
		`DCGM_FI_DEV_POWER_USAGE{UUID="a"} WATTS
		DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{UUID="a"} 9223372036854775794
		DCGM_FI_DEV_GPU_UTIL{UUID="a"} 4294967295
		DCGM_FI_DEV_FB_USED{UUID="a"} 2147483634
		DCGM_FI_DEV_SM_CLOCK{UUID="a"} 2147483634`,
		`gpu_package_power{gpu_id="0"} 65535
		gpu_average_package_power{gpu_id="0"} WATTS
		gpu_energy_consumed{gpu_id="0"} 18446744073709551615
		gpu_gfx_activity{gpu_id="0"} 65535
		gpu_edge_temperature{gpu_id="0"} 65535`,
	} {
		got, _ := readLast(t, gpus, "", strings.Replace(text, "WATTS", "100", 1), strings.Replace(text, "WATTS", "300", 1))
		sampletest.Expect(t, got, `"gpu_power_w":300,"gpu_energy_j":200,"gpus_read":1,"unchanged_s":0`)
	}
}

func TestMachinesOnAFederatedPageKeepTheirOwnGPUs(t *testing.T) {
	got, _ := readLast(t, gpus, "", dcgm(`gpu="0",instance="a:9400"`, 100, 1, 10)+dcgm(`gpu="0",instance="b:9400"`, 200, 1, 20))
	sampletest.Expect(t, got, `"gpu_mem_used_mb":30,"gpu_power_w":300,"gpu_energy_j":0,"gpus_read":2,"unchanged_s":0`)
}

func TestWhatFollowsAValueIsNoPartOfIt(t *testing.T) {
	for _, after := range []string{"", " 1700000000000", "\t1700000000000", " 1700000000.5", ` # {trace="}"} 1`, ` 17.5 # {trace="x"} 1 17.5`} {
		got, _ := readLast(t, gpus, "", `DCGM_FI_DEV_FB_USED{UUID="a",note="\" # {"}  7`+after)
		sampletest.Expect(t, got, `"gpu_mem_used_mb":7,"gpus_read":1,"unchanged_s":0`)
	}
}

func nodePage(name string, busyS, joules int) string {
	return strings.NewReplacer("NAME", name, "BUSY", fmt.Sprint(busyS), "JOULES", fmt.Sprint(joules)).Replace(`node_uname_info{machine="x86_64",nodename="NAME"} 1
		node_cpu_seconds_total{cpu="0",mode="user"} BUSY
		node_cpu_seconds_total{cpu="1",mode="system"} BUSY
		node_cpu_seconds_total{cpu="0",mode="idle"} BUSY
		node_cpu_seconds_total{cpu="0",mode="iowait"} BUSY
		node_cpu_seconds_total{cpu="0",mode="steal"} BUSY
		node_memory_MemTotal_bytes 1.048576e+07
		node_memory_MemAvailable_bytes 3145728
		node_disk_read_bytes_total{device="nvme0n1"} BUSY048576
		node_disk_read_bytes_total{device="dm-0"} BUSY048576
		node_rapl_package_joules_total{index="0"} JOULES`)
}

func TestANodeIsReadAsTheLocalHostIs(t *testing.T) {
	// The counter of energy wraps, and the machine reboots.
	got, _ := readLast(t, node, "", nodePage("a", 100, 900), nodePage("a", 101, 950), nodePage("a", 1, 10))
	for series, want := range map[*record.Series]float64{
		record.SysUsedMB: 7, record.SysAvailableMB: 3, record.SysCPUS: 4, record.SysCPUPct: 200, record.SysDiskReadMB: 1 + 1e6/(1<<20), cpuEnergy: 100,
	} {
		if got.Readings[series] != record.Some(want) {
			t.Errorf("%s is %v, want %v", series.Key, got.Readings[series], want)
		}
	}
	if got, notes := readLast(t, node, "", nodePage("a", 1, 1), nodePage("b", 900, 1)); !got.IsEmpty() || len(notes.Missing) != 1 {
		t.Errorf("another machine's page gave %v, with the notes %v", got, notes.Missing)
	}
}

func containers(cpuS, stamp int, labels ...string) (text string) {
	for _, one := range labels {
		text += fmt.Sprintf("%s{%s} %d %d\n%s{%[2]s} 1048576\n", containerCPU, one, cpuS, stamp, containerMemory)
	}
	return text
}

func TestACgroupIsNotAddedToThoseBeneathIt(t *testing.T) {
	kubelet := []string{
		`container="",id="/",image="",name="",pod=""`, `container="",id="/k/p",pod="p"`, `container="",id="/k/p/0",image="pause",name="0",pod="p"`,
		`container="POD",id="/k/q/0",pod="q"`, `container="vllm",id="/k/p/1",pod="p"`, `container="proxy",id="/k/p/2",pod="p"`,
	}
	for _, c := range []struct {
		name   string
		labels []string
		want   int
	}{
		{"node-1", kubelet, 2}, {"vllm", kubelet, 1}, {"p", kubelet, 2},
		{"", []string{`id="/"`, `id="/docker"`, `id="/docker/1",image="i",name="web"`, `id="/system.slice/ssh"`}, 1},
		{"", []string{`id="/"`, `id="/a"`, `id="/a/b"`, `id="/c"`}, 2},
	} {
		got, _ := readLast(t, cadvisor, c.name, containers(5, 1, c.labels...), containers(6, 2, c.labels...))
		sampletest.Expect(t, got, fmt.Sprintf(`"server_rss_mb":%d,"server_cpu_pct":%[1]d00,"server_cpu_s":%[1]d,"unchanged_s":0`, c.want))
	}
}

func TestAnIdleContainerIsToldFromAStaleOne(t *testing.T) {
	const web = `name="web"`
	idle, _ := readLast(t, cadvisor, "", containers(5, 1, web), containers(5, 2, web))
	sampletest.Expect(t, idle, `"server_rss_mb":1,"server_cpu_pct":0,"server_cpu_s":0,"unchanged_s":0`)
	stale, _ := readLast(t, cadvisor, "", containers(5, 1, web), containers(5, 1, web))
	sampletest.Expect(t, stale, `"server_rss_mb":1,"unchanged_s":1`)
}

func FuzzPage(f *testing.F) {
	f.Add(dcgm(`UUID="a"`, 1, 2, 3) + nodePage("a", 1, 2) + containers(1, 2, `id="/a/../b"`, `name="\`))
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range Kinds {
			meter, page := kind.NewMeter("a"), pageOf(text)
			meter.Subjects(page)
			for second := range int64(2) {
				if _, err := (record.Sample{Readings: meter.Read(page, time.Unix(second, 0), nil, &sampletest.Notes{})}).MarshalJSON(); err != nil {
					t.Error(err)
				}
			}
		}
	})
}
