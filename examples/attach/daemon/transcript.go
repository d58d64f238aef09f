package main

import (
	"errors"
	"os"
	"strings"
)

// inlineLimit is the most output that a snapshot carries itself, counted as it
// is sent: JSON-escaped.
const inlineLimit = 64 << 10

// transcript keeps a reply's output: full pages in a spill file, the rest in memory.
type transcript struct {
	path     string
	dropByte bool

	file  *os.File
	size  int64
	pages []extent

	text, reasoning strings.Builder
	escapedBytes    int
}

// extent is where a page, one JSON output, lies in the spill file.
type extent struct{ offset, size int64 }

func (t *transcript) append(o output) error {
	if t.dropByte && o.Text != "" {
		o.Text, t.dropByte = o.Text[1:], false
	}
	t.text.WriteString(o.Text)
	t.reasoning.WriteString(o.Reasoning)
	t.escapedBytes += escapedSize(o.Text) + escapedSize(o.Reasoning)
	if t.escapedBytes > inlineLimit {
		return t.spill()
	}
	return nil
}

func escapedSize(text string) int { return len(encode(text)) - len(`""`) }

func (t *transcript) tail() output { return output{t.text.String(), t.reasoning.String()} }

// spill moves the tail to a new page.
func (t *transcript) spill() (err error) {
	if t.file == nil {
		if t.file, err = os.Create(t.path); err != nil {
			return err
		}
	}
	n, err := t.file.Write(encode(t.tail()))
	if err != nil {
		return err
	}
	t.pages = append(t.pages, extent{t.size, int64(n)})
	t.size += int64(n)
	t.text.Reset()
	t.reasoning.Reset()
	t.escapedBytes = 0
	return nil
}

// commit puts the rest of a spilled reply on disk too.
func (t *transcript) commit() error {
	if t.file == nil || t.escapedBytes == 0 {
		return nil
	}
	return t.spill()
}

func (t *transcript) remove() error {
	if t.file == nil {
		return nil
	}
	return errors.Join(t.file.Close(), os.Remove(t.path))
}
