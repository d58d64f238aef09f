# yaml-language-server: $schema=../docs/experiment.schema.json
#
# Would it pay to switch configuration by workload? Two workloads × four
# configurations make eight capacity searches, and one verdict.
#
#   loadcell run examples/switching.yaml
#
# The servers are simulated. A large batch serves long replies best, and a large
# prefill chunk long prompts, so one configuration can have both.
variants:
  "batch{batch}-chunk{chunk}":
    serve: "loadcell sim --port {port} --max-batch {batch} --prefill-chunk {chunk}"
    matrix:
      batch: [8, 16]
      chunk: [256, 2048]
workloads:
  prefill: &search
    input_tokens: 512
    output_tokens: 4
    capacity: true
    arrival: constant
    slo: ttft<=500ms,tpot<=100ms
    # A real server needs longer trials; the default is 30s.
    duration: 2s
    warmup: 1s
    precision: 4%
  decode:
    <<: *search
    input_tokens: 64
    output_tokens: 32
threshold: 10%
