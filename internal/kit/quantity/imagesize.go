package quantity

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// ImageSize is in pixels, and is written as 1024x768.
type ImageSize struct{ Width, Height int }

// A smaller image has too few pixels to differ from every other.
const smallestImage, largestImage = 16, 8192

func (s ImageSize) String() string { return fmt.Sprintf("%dx%d", s.Width, s.Height) }

// MarshalText writes the size as it is typed.
func (s ImageSize) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText takes one number for a square.
func (s *ImageSize) UnmarshalText(text []byte) error {
	width, height, both := strings.Cut(strings.NewReplacer("X", "x", "×", "x", " ", "").Replace(string(text)), "x")
	if !both {
		height = width
	}
	w, widthErr := strconv.Atoi(width)
	h, heightErr := strconv.Atoi(height)
	if errors.Join(widthErr, heightErr) != nil || min(w, h) < smallestImage || max(w, h) > largestImage {
		return fmt.Errorf("want a width and a height from %d to %d pixels, as in 1024x768", smallestImage, largestImage)
	}
	*s = ImageSize{w, h}
	return nil
}
