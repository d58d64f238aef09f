package picture

import (
	"bytes"
	"crypto/sha256"
	"image"
	"image/draw"
	_ "image/png"
	"slices"
	"testing"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

func pixelsOf(t *testing.T, file File, want record.Images) []byte {
	t.Helper()
	decoded, format, err := image.Decode(bytes.NewReader(slices.Concat(file.Parts...)))
	if err != nil {
		t.Fatalf("%s: %v", want.DescribeImages(), err)
	}
	if size := decoded.Bounds().Size(); "image/"+format != file.MediaType || format != want.ImageFormat || (quantity.ImageSize{Width: size.X, Height: size.Y}) != want.ImageSize {
		t.Fatalf("%s: got a %s of %v", want.DescribeImages(), format, size)
	}
	pixels := image.NewRGBA(decoded.Bounds())
	draw.Draw(pixels, pixels.Rect, decoded, image.Point{}, draw.Src)
	return pixels.Pix
}

func TestImagesDecodeAndAllDifferInTheirPixels(t *testing.T) {
	for _, format := range []string{"png", "jpeg"} {
		for size, count := range map[quantity.ImageSize]uint64{{Width: 16, Height: 16}: 500, {Width: 17, Height: 31}: 20, {Width: 333, Height: 250}: 3, {Width: 16, Height: 8192}: 2} {
			images := record.Images{ImageSize: size, ImageFormat: format}
			seen := map[[32]byte]bool{}
			for number := range count {
				for seed := range uint64(2) {
					seen[sha256.Sum256(pixelsOf(t, For(images).Image(seed, number), images))] = true
				}
			}
			if len(seen) != int(2*count) {
				t.Errorf("%s of %v: %d of %d differ", format, size, len(seen), 2*count)
			}
			if !seen[sha256.Sum256(pixelsOf(t, newPainter(size, format).Image(1, 1), images))] {
				t.Errorf("%s of %v: the same seed gave another image", format, size)
			}
		}
	}
}

func BenchmarkImage(b *testing.B) {
	for _, format := range []string{"png", "jpeg"} {
		painter := For(record.Images{ImageSize: quantity.ImageSize{Width: 1024, Height: 1024}, ImageFormat: format})
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				painter.Image(1, 1)
			}
			b.ReportMetric(float64(len(slices.Concat(painter.Image(1, 1).Parts...))), "file-bytes")
		})
	}
}
