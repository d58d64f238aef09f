package main

import (
	"bytes"
	"encoding/binary"
	"os"
)

const (
	alignment = 32        // GGUF's default alignment of tensor data
	tensorF32 = uint32(0) // not F16, which is slow in builds without F16C instructions

	// Metadata value types, as GGUF numbers them.
	typeUint32, typeInt32, typeFloat32, typeBool, typeString, typeArray uint32 = 4, 5, 6, 7, 8, 9
)

// put appends values in GGUF's encoding: little-endian, strings with a length first.
func put(b *bytes.Buffer, values ...any) {
	for _, v := range values {
		switch v := v.(type) {
		case string:
			put(b, uint64(len(v)), []byte(v))
		case []string:
			for _, s := range v {
				put(b, s)
			}
		default:
			if err := binary.Write(b, binary.LittleEndian, v); err != nil {
				panic(err) // a type without a fixed size: a bug in this file
			}
		}
	}
}

// gguf collects the three sections that follow a file's header.
type gguf struct {
	meta, index, data bytes.Buffer
	keys, tensors     uint64
}

func (g *gguf) set(key string, typ uint32, value ...any) {
	g.keys++
	put(&g.meta, key, typ)
	put(&g.meta, value...)
}

// tensor adds a tensor whose first dimension is the length of a row. Its rows,
// like those of every tensor here, must fill whole multiples of the alignment.
func (g *gguf) tensor(name string, value func(row, col int) float32, dims ...int) {
	g.tensors++
	put(&g.index, name+".weight", uint32(len(dims)))
	count := 1
	for _, d := range dims {
		put(&g.index, uint64(d))
		count *= d
	}
	put(&g.index, tensorF32, uint64(g.data.Len()))
	weights := make([]float32, count)
	for i := range weights {
		weights[i] = value(i/dims[0], i%dims[0])
	}
	put(&g.data, weights)
}

func (g *gguf) save(path string) error {
	var head bytes.Buffer
	put(&head, []byte("GGUF"), uint32(3), g.tensors, g.keys, g.meta.Bytes(), g.index.Bytes())
	head.Write(make([]byte, -head.Len()&(alignment-1)))
	return os.WriteFile(path, append(head.Bytes(), g.data.Bytes()...), 0o644)
}
