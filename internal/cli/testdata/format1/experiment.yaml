variants: {a: {url: "127.0.0.1:18071", no_sample: true}, b: {url: "127.0.0.1:18072", no_sample: true}}
workloads: {w: {input_tokens: 20, output_tokens: 3, requests: 2}}
rounds: 2
gates: {same: identical()}
