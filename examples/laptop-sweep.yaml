# yaml-language-server: $schema=../docs/experiment.schema.json
#
# Which model, quantization and context fit this laptop, and how fast are they?
#
#   loadcell run examples/laptop-sweep.yaml --dry-run
#
# It needs llama.cpp's llama-server on the PATH, and four files under the current
# directory, from models/small-Q4_K_M.gguf to models/large-Q8_0.gguf. Change the
# matrix to the names of yours.
variants:
  "{model}-{quant}":
    serve: "llama-server -m models/{model}-{quant}.gguf --port {port} -c {context} -np 1"
    matrix:
      model: [small, large]
      quant: [Q8_0, Q4_K_M]
workloads:
  short: &one-user
    labels: {context: 1024}
    input_tokens: 512
    output_tokens: 64
    requests: 5
  long:
    <<: *one-user
    labels: {context: 4096}
    input_tokens: 2048
rounds: 3
derive:
  decode_tokens_per_s: 1000 / tpot_ms.p50
gates:
  fits: peak_rss_mb <= 12000
  reads-along:
    expr: decode_tokens_per_s >= 10
    when: workload == "short"
