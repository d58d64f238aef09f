# yaml-language-server: $schema=../../docs/experiment.schema.json
#
# Gates a change: dist/head against dist/base, which workflow.yml builds.
# The server is the simulated engine. Put your own command in serve.
variants:
  base: &build
    serve: "dist/{variant} sim --port {port}"
  head: *build
workloads:
  chat: {input_tokens: 512, output_tokens: 32, concurrency: 4, duration: 3s}
rounds: 8
gates:
  same-output: identical()
  no-errors: error_rate == 0
  first-token: ratio("ttft_ms.p50") <= 1.10
  decode: ratio("tpot_ms.p50") <= 1.05
