# Can a late joiner get a reply's text back, and what does that cost?
#
#   loadcell run examples/attach/experiment.yaml                      exits 0
#   ATTACH_DROP_BYTE=1 loadcell run examples/attach/experiment.yaml   exits 1
setup: go build -C {here} -o {scratch}/daemon ./daemon
keep_running: true
rounds: 20
baseline: baseline

variants:
  baseline:
    serve: "{scratch}/daemon -port {port} -upstream {provider} -spill {state}"
  candidate:
    serve: "{scratch}/daemon -port {port} -upstream {provider} -spill {state} -restore"

workloads:
  attach:
    scenario: attach.star
    timeout: 30s
    cases:
      text-16k: {bytes: 16384}
      reasoning-16k: {bytes: 16384, reasoning_bytes: 4096}
      exactly-64k: {bytes: 65536}
      escaped-48k: {bytes: 49152, alphabet: escaped}
      multibyte-96k: {bytes: 98304, alphabet: multibyte}
      text-1m: {bytes: 1048576}

gates:
  restores: {expr: restored == 1, when: variant == "candidate"}
  baseline_cannot: {expr: restored == 0, when: variant == "baseline"}
  streams: delivered == 1 and continued == 1 and answered == 1
  cleans_up: guarded == 1 and cleaned == 1
