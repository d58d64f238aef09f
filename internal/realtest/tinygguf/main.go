// Command tinygguf writes a small llama-architecture model with random weights
// in GGUF version 3, for testing real inference servers without a download.
//
// The model talks nonsense, but predictably: the same flags give the same
// file, each of its listed words is exactly one token, and only those
// words are generated. So output is valid UTF-8 and never ends by itself.
package main

import (
	"flag"
	"log"
)

func main() {
	out := flag.String("o", "tiny.gguf", "output file")
	seed := flag.Uint64("seed", 1, "seed of the weights")
	layers := flag.Int("layers", 4, "transformer blocks")
	dim := flag.Int("dim", 384, "embedding width, a multiple of 128")
	ctx := flag.Int("ctx", 4096, "context length")
	experts := flag.Int("experts", 0, "experts in each block (0 = dense)")
	flag.Parse()
	log.SetFlags(0)
	if *layers < 1 || *ctx < 1 || *experts < 0 || *dim < 1 || *dim%(2*headDim) != 0 {
		log.Fatal("tinygguf: need -layers >= 1, -ctx >= 1, -experts >= 0 and -dim a positive multiple of 128")
	}
	s := shape{layers: *layers, dim: *dim, ctx: *ctx, experts: *experts}
	if err := build(s, *seed).save(*out); err != nil {
		log.Fatal("tinygguf: ", err)
	}
}
