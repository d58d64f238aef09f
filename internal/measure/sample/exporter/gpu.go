package exporter

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"loadcell/internal/measure/sample"
	"loadcell/internal/record"
)

// gpuMetric gives a series, in its unit once scaled. Of a series' metrics, the first that a GPU has is used.
type gpuMetric struct {
	name   string
	series *record.Series
	scale  float64
	// zeroIsNone is for what a model or a partition cannot measure, and its exporter gives as 0.
	zeroIsNone bool
}

var gpuMetrics = slices.Concat([]gpuMetric{
	{"DCGM_FI_DEV_GPU_UTIL", record.GPUUtilPct, 1, false},
	{"DCGM_FI_DEV_FB_USED", record.GPUMemUsedMB, 1, false},
	{"DCGM_FI_DEV_POWER_USAGE", record.GPUPowerW, 1, false},
	{"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", record.GPUEnergyJ, 1e-3, true},
	{"DCGM_FI_DEV_SM_CLOCK", record.GPUClockMHz, 1, false},
	{"DCGM_FI_DEV_GPU_TEMP", record.GPUTempC, 1, false},
}, amdMetrics(""), amdMetrics("amd_"))

// mostOfAGPU is more than any has. Drivers give an error as a huge number, such as 65535 or 2^63-14, which exporters may pass on.
var mostOfAGPU = map[*record.Series]float64{
	record.GPUUtilPct: 100, record.GPUMemUsedMB: 1 << 24, record.GPUPowerW: mostWatts,
	record.GPUEnergyJ: 1e12, record.GPUClockMHz: 20_000, record.GPUTempC: 200,
}

func amdMetrics(prefix string) []gpuMetric {
	return []gpuMetric{
		{prefix + "gpu_gfx_activity", record.GPUUtilPct, 1, false},
		{prefix + "gpu_used_vram", record.GPUMemUsedMB, 1, false},
		{prefix + "gpu_package_power", record.GPUPowerW, 1, true},
		{prefix + "gpu_average_package_power", record.GPUPowerW, 1, true},
		{prefix + "gpu_power_usage", record.GPUPowerW, 1, true},
		{prefix + "gpu_energy_consumed", record.GPUEnergyJ, 1e-6, true},
		{prefix + "gpu_edge_temperature", record.GPUTempC, 1, true},
		{prefix + "gpu_junction_temperature", record.GPUTempC, 1, true},
	}
}

var gpus = func() *Kind {
	kind := &Kind{Source: record.SourceGPUs, NewMeter: func(string) Meter { return &gpuMeter{energies: map[string]*energy{}} }}
	for _, metric := range gpuMetrics {
		kind.tells = append(kind.tells, metric.name)
	}
	return kind
}()

// device is one GPU on one page.
type device struct {
	readings record.Readings
	// instances has the memory of each MIG instance, which repeat all else.
	instances map[string]record.Number
	// isPartition says that another device has the power and the heat of the card that this one is a part of.
	isPartition, isIdentified bool
}

// devicesOn returns the GPUs by identity. A GPU that several pods share has a series for each, and counts once.
func devicesOn(page Page) map[string]*device {
	devices := map[string]*device{}
	for _, metric := range gpuMetrics {
		for _, r := range page[metric.name] {
			id, isIdentified := gpuIdentity(r)
			if devices[id] == nil {
				isPartition := !slices.Contains([]string{"", "0", "NA", "N/A"}, r.label("gpu_partition_id"))
				devices[id] = &device{record.Readings{}, map[string]record.Number{}, isPartition, isIdentified}
			}
			d, value := devices[id], scaled(r.value, metric.scale)
			if value.Value > mostOfAGPU[metric.series] {
				value = record.Number{}
			}
			switch {
			case metric.zeroIsNone && value.Value == 0:
			case metric.series == record.GPUMemUsedMB:
				d.instances[r.label("GPU_I_ID")] = value
			default:
				d.readings[metric.series] = cmp.Or(d.readings[metric.series], value)
			}
		}
	}
	for _, d := range devices {
		d.readings[record.GPUMemUsedMB] = cmp.Or(d.instances[""], record.Sum.Of(slices.Collect(maps.Values(d.instances))...))
	}
	return devices
}

// gpuIdentity is the same on every page only if isIdentified. The pod of AMD's exporter is not a part of it.
func gpuIdentity(r row) (id string, isIdentified bool) {
	if uuid := cmp.Or(r.label("UUID"), r.label("uuid")); uuid != "" {
		return "GPU " + uuid, true
	}
	host, serial := cmp.Or(r.label("hostname"), r.label("Hostname")), r.label("serial_number")
	if isIdentified = host != "" && serial != ""; !isIdentified {
		// On a federated page, only this may tell one machine's GPU 0 from another's.
		host += " " + r.label("instance")
	}
	return fmt.Sprintf("GPU %s %s %s %s", host, serial, cmp.Or(r.label("gpu_id"), r.label("gpu")), r.label("gpu_partition_id")), isIdentified
}

type gpuMeter struct {
	// energies has every GPU that was ever on the page.
	energies map[string]*energy
	stale    staleness
}

func (m *gpuMeter) Subjects(page Page) (ids []string) {
	for id, d := range devicesOn(page) {
		if d.isIdentified {
			ids = append(ids, id)
		}
	}
	return ids
}

func (m *gpuMeter) Read(page Page, at time.Time, skip []string, notes sample.Notes) record.Readings {
	devices := devicesOn(page)
	maps.DeleteFunc(devices, func(id string, _ *device) bool { return slices.Contains(skip, id) })
	isFirst, isLate := len(m.energies) == 0, false
	for id := range devices {
		if m.energies[id] == nil {
			m.energies[id] = &energy{lost: !isFirst}
			isLate = !isFirst
		}
	}
	if isLate || len(devices) < len(m.energies) {
		notes.Unavailable("GPU readings at times", errors.New("the page does not always have the same GPUs, as when one fails or a Service passes scrapes to several nodes"))
		return nil
	}
	ids := slices.Sorted(maps.Keys(devices))
	unchanged := m.unchangedFor(devices, ids, at, notes)
	parts := map[*record.Series][]record.Number{}
	for _, id := range ids {
		d, counted := devices[id], record.Number{}
		if unchanged > 0 {
			m.energies[id].repeat(at)
		} else {
			counted = m.energies[id].add(at, d.readings[record.GPUEnergyJ], d.readings[record.GPUPowerW])
		}
		if m.energies[id].lost && !d.isPartition {
			notes.Unavailable("GPU energy", errEnergyLost)
		}
		d.readings[record.GPUEnergyJ] = counted
		for _, series := range []*record.Series{record.GPUUtilPct, record.GPUMemUsedMB, record.GPUClockMHz, record.GPUPowerW, record.GPUEnergyJ, record.GPUTempC} {
			if !d.isPartition || series == record.GPUUtilPct || series == record.GPUMemUsedMB {
				parts[series] = append(parts[series], d.readings[series])
			}
		}
	}
	readings := record.Readings{record.UnchangedS: seconds(unchanged), record.GPUsRead: record.Some(float64(len(parts[record.GPUEnergyJ])))}
	for series, values := range parts {
		readings[series] = series.Combine.Of(values...)
	}
	return readings
}

// unchangedFor takes a page for fresh only once every counter has moved, or a GPU whose counter is stuck would draw nothing.
func (m *gpuMeter) unchangedFor(devices map[string]*device, ids []string, at time.Time, notes sample.Notes) time.Duration {
	isStuck := func(id string) bool {
		counter := devices[id].readings[record.GPUEnergyJ]
		return counter.Known && counter == m.energies[id].counter && !devices[id].isPartition
	}
	mark := refreshMark(devices, ids)
	stuck := slices.IndexFunc(ids, isStuck)
	if stuck < 0 || mark == m.stale.mark {
		return m.stale.observe(mark, at)
	}
	unchanged := m.stale.observe(m.stale.mark, at)
	if unchanged > longestGuess {
		notes.Unavailable("GPU energy at times", fmt.Errorf("the counter of %s stands still while other readings change", ids[stuck]))
	}
	return unchanged
}

// refreshMark is the counters of energy, which grow even at rest. Without them, any change is a sign of life.
func refreshMark(devices map[string]*device, ids []string) string {
	var mark []byte
	for _, id := range ids {
		r := devices[id].readings
		if counter := r[record.GPUEnergyJ]; counter.Known {
			mark = fmt.Appendln(mark, counter.Value)
		} else if !devices[id].isPartition {
			mark = fmt.Appendln(mark, r[record.GPUPowerW].Value, r[record.GPUUtilPct].Value, r[record.GPUTempC].Value, r[record.GPUClockMHz].Value)
		}
	}
	return string(mark)
}
