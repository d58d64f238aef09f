# The tour: two simulated engines, their capacity, and their comparison.
variants:
  stock:
    serve: loadcell sim --port {port} --max-batch 8 --noise 0.05
  tuned:
    serve: loadcell sim --port {port} --max-batch 12 --noise 0.05 --step-base 4ms
workloads:
  peak:
    capacity: true
    input_tokens: 128
    output_tokens: 24
    arrival: constant
    slo: ttft<=150ms,tpot<=15ms
    duration: 1500ms
    precision: 10%
    budget: 40s
  chat:
    concurrency: 4
    requests: 16
    input_tokens: 128
    output_tokens: 24
rounds: 6
gates:
  same-output: identical()
  no-slower: ratio("tpot_ms.p50") <= 1.05
