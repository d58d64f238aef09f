// Package picture makes seeded images that all differ in their pixels, fast enough for a load.
//
// Encoding a whole image takes tens of milliseconds. So an image is a stack of bands that are
// encoded apart: the first is painted for that image alone, and the others are drawn from a stock.
package picture

import (
	"image"
	"math/rand/v2"
	"sync"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

const (
	// bandRows is the height of a row of JPEG's blocks.
	bandRows = 16
	// stockBands of each size and format are kept: at most 8 MB.
	stockBands = 32
	// grain is how many values a pixel may take around its band's colours. It makes files about as large as a photograph's.
	grain = 8
)

// format is how a file is made of bands.
type format interface {
	encode(pixels *image.RGBA) band
	// join returns the file in parts, which share the bands' bytes.
	join(bands []band) [][]byte
}

// band is some rows, encoded. The rest is what PNG's checksum needs of them.
type band struct {
	data          []byte
	adler, length uint32
}

// Painter makes images of one size and format. It may be used from any goroutine.
type Painter struct {
	mediaType string
	size      quantity.ImageSize
	format    format
	stock     []band
	// last ends an image whose height is not a whole number of bands.
	last []band
}

var painters sync.Map

// For returns the painter of such images. The first call for each takes a moment.
func For(images record.Images) *Painter {
	images.ImageCount = 0
	painter, _ := painters.LoadOrStore(images, sync.OnceValue(func() *Painter { return newPainter(images.ImageSize, images.ImageFormat) }))
	return painter.(func() *Painter)()
}

func newPainter(size quantity.ImageSize, name string) *Painter {
	p := &Painter{mediaType: "image/" + name, size: size, format: pngFormat{size}}
	if name == "jpeg" {
		p.format = newJPEG(size)
	}
	random := rand.NewPCG(1, 1)
	for range stockBands {
		p.stock = append(p.stock, p.paint(bandRows, random))
	}
	if rows := size.Height % bandRows; rows > 0 {
		p.last = []band{p.paint(rows, random)}
	}
	return p
}

// File is an encoded image.
type File struct {
	MediaType string
	// Parts are its bytes in order. Other files share them.
	Parts [][]byte
}

// Image returns the one with that seed and number.
func (p *Painter) Image(seed, number uint64) File {
	random := rand.NewPCG(seed, number)
	bands := []band{p.paint(bandRows, random)}
	for range p.size.Height/bandRows - 1 {
		bands = append(bands, p.stock[random.Uint64()%stockBands])
	}
	return File{p.mediaType, p.format.join(append(bands, p.last...))}
}

// paint encodes a band of tiles, each of a colour of its own, which outlasts scaling and lossy encoding.
func (p *Painter) paint(rows int, random *rand.PCG) band {
	pixels := image.NewRGBA(image.Rect(0, 0, p.size.Width, rows))
	// Even the narrowest has 16 colours.
	tile := min(p.size.Width/16, 32)
	var colour uint64
	for x := range p.size.Width {
		if x%tile == 0 {
			colour = random.Uint64()
		}
		var noise uint64
		for y := range rows {
			if y%4 == 0 {
				noise = random.Uint64()
			}
			pixel := pixels.Pix[pixels.PixOffset(x, y):][:4]
			for channel := range 3 {
				pixel[channel] = uint8(colour>>(8*channel))&^(grain-1) | uint8(noise%grain)
				noise /= grain
			}
			pixel[3] = 0xff
		}
	}
	return p.format.encode(pixels)
}
