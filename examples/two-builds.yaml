# yaml-language-server: $schema=../docs/experiment.schema.json
#
# Is the new build no slower than the old, with the same output?
#
#   loadcell run examples/two-builds.yaml
#
# The servers are simulated: the new one decodes faster. Put your own commands in serve.
variants:
  old: {serve: "loadcell sim --port {port} --step-base 5ms"}
  new: {serve: "loadcell sim --port {port} --step-base 4ms"}
workloads:
  chat: {input_tokens: 512, output_tokens: 32, concurrency: 4, duration: 2s}
rounds: 6
gates:
  same-output: identical()
  no-slower: ratio("tpot_ms.p50") <= 1.05
  no-errors: error_rate == 0
