package picture

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"image"
	"image/jpeg"
	"slices"
	"sync"

	"loadcell/internal/kit/quantity"
)

// jpegFormat puts a restart marker between bands, after which a decoder needs nothing that came before.
type jpegFormat struct{ head []byte }

const (
	startOfFrame, startOfScan, endOfImage = 0xc0, 0xda, 0xd9
	restartInterval, firstRestart         = 0xdd, 0xd0
)

func newJPEG(size quantity.ImageSize) jpegFormat {
	file := encodeJPEG(image.NewRGBA(image.Rect(0, 0, size.Width, bandRows)))
	frame, _ := segment(file, startOfFrame)
	binary.BigEndian.PutUint16(file[frame+5:], uint16(size.Height))
	scan, data := segment(file, startOfScan)
	blocksInBand := uint16((size.Width + bandRows - 1) / bandRows)
	return jpegFormat{slices.Concat(file[:scan], binary.BigEndian.AppendUint16([]byte{0xff, restartInterval, 0, 4}, blocksInBand), file[scan:data])}
}

func encodeJPEG(pixels *image.RGBA) []byte {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, pixels, &jpeg.Options{Quality: 95}) // only a side of over 65,535 pixels fails
	return file.Bytes()
}

// segment finds the one with a marker, in a file that has it.
func segment(file []byte, marker byte) (start, end int) {
	for end = 2; ; {
		start = end
		end += 2 + int(binary.BigEndian.Uint16(file[start+2:]))
		if file[start+1] == marker {
			return start, end
		}
	}
}

func (jpegFormat) encode(pixels *image.RGBA) band {
	file := encodeJPEG(pixels)
	_, data := segment(file, startOfScan)
	return band{data: file[data : len(file)-2]}
}

func (f jpegFormat) join(bands []band) [][]byte {
	parts := [][]byte{f.head}
	for i, b := range bands {
		parts = append(parts, b.data, []byte{0xff, firstRestart + byte(i%8)})
	}
	parts[len(parts)-1][1] = endOfImage
	return parts
}

// pngFormat has a chunk for each band, whose deflate blocks refer to nothing outside it.
type pngFormat struct{ size quantity.ImageSize }

func chunk(kind string, data []byte) []byte {
	whole := slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(data))), []byte(kind), data)
	return binary.BigEndian.AppendUint32(whole, crc32.ChecksumIEEE(whole[4:]))
}

var compressors = sync.Pool{New: func() any {
	writer, _ := flate.NewWriter(nil, flate.HuffmanOnly) // the level is valid
	return writer
}}

func (pngFormat) encode(pixels *image.RGBA) band {
	const fromTheLeft = 1
	rows := make([]byte, 0, len(pixels.Pix))
	for row := range slices.Chunk(pixels.Pix, pixels.Stride) {
		rows = append(rows, fromTheLeft, row[0], row[1], row[2])
		for x := 4; x < len(row); x += 4 {
			rows = append(rows, row[x]-row[x-4], row[x+1]-row[x-3], row[x+2]-row[x-2])
		}
	}
	var blocks bytes.Buffer
	writer := compressors.Get().(*flate.Writer)
	defer compressors.Put(writer)
	writer.Reset(&blocks)
	_, _ = writer.Write(rows) // a buffer takes everything
	_ = writer.Flush()
	return band{data: chunk("IDAT", blocks.Bytes()), adler: adler32.Checksum(rows), length: uint32(len(rows))}
}

func (f pngFormat) join(bands []band) [][]byte {
	const signature, eightBitRGB, zlibHead, lastBlock = "\x89PNG\r\n\x1a\n", "\x08\x02\x00\x00\x00", "\x78\x01", "\x01\x00\x00\xff\xff"
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(f.size.Width)), uint32(f.size.Height))
	parts := [][]byte{[]byte(signature), chunk("IHDR", append(header, eightBitRGB...)), chunk("IDAT", []byte(zlibHead))}
	// Adler-32 of the whole follows from those of the parts.
	const modulus = 65521
	low, high := uint64(1), uint64(0)
	for _, b := range bands {
		parts = append(parts, b.data)
		high = (high + uint64(b.adler>>16) + uint64(b.length)*(low+modulus-1)) % modulus
		low = (low + uint64(b.adler&0xffff) + modulus - 1) % modulus
	}
	return append(parts, chunk("IDAT", binary.BigEndian.AppendUint32([]byte(lastBlock), uint32(high<<16|low))), chunk("IEND", nil))
}
