# Judges finished runs of an engine that leases mixture-of-experts weights from
# disk: the same bytes out, less memory, at a bounded cost in time.
#
#   loadcell import RUNS --experiment examples/expert-leasing.yaml
#
# RUNS holds directories such as res-code-a and lease-k16-prose-b.
import:
  names: '(?P<variant>res|lease-k\d+)-(?P<workload>[a-z]+)(-(?P<repeat>.+))?'
  time: stderr.txt

workloads:
  "{corpus}":
    matrix: {corpus: [code, prose]}
    artifacts: [identity.txt, route.log]
    counters: ob1-stats.txt

reference: res-{workload}-a

# With the model at hand, `model_file: model.gguf` gives the first four.
constants:
  file_bytes: 12109566624
  always_resident_bytes: 1930678944
  expert_bytes_per_layer: 13253760
  layers: 24
  run_tokens: 32768
  chunk_tokens: 1024

derive:
  k: ob1_k
  tokens: run_tokens
  leases: lease_events
  bytes_moved: lease_bytes_read
  bytes_per_token: lease_bytes_read / run_tokens
  rss_kb: peak_rss_kb
  p50_ms: chunk_ns.p50 / 1e6
  p95_ms: chunk_ns.p95 / 1e6
  p95_us_per_token: chunk_ns.p95 / 1e3 / chunk_tokens
  rss_bytes: peak_rss_bytes
  exposure_rss: {expr: file_bytes / peak_rss_bytes, higher_is_better: true}
  accounted_bytes: >-
    file_bytes if variant == "res" else
    always_resident_bytes + k * layers * expert_bytes_per_layer + peak_concurrent_lease_bytes
  exposure_accounted: {expr: file_bytes / accounted_bytes, higher_is_better: true}
  peak_lease_bytes: peak_concurrent_lease_bytes
  read_s: lease_read_ns / 1e9
  verify_s: lease_verify_ns / 1e9
  drop_bytes: lease_drop_bytes
  resident_verify_s: resident_verify_ns / 1e9
  reference_p95_ms: baseline("p95_ms")
  p95_ratio: p95_ms / baseline("p95_ms")

gates:
  cost:
    expr: ratio("p95_ms") <= 3
    when: k == 16
