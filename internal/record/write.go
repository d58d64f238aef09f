package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// EncodeJSON writes a value as indented JSON, with "<=" left readable.
func EncodeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// WriteJSON replaces a file with a value's JSON, atomically.
func WriteJSON[T any](path string, value T) error {
	return WriteFile(path, func(w io.Writer) error { return EncodeJSON(w, value) })
}

// WriteFile replaces a file with what fill writes. A reader, or a crash, sees
// the old content or the new, never a part.
func WriteFile(path string, fill func(io.Writer) error) error {
	// Renaming over /dev/stdout or a pipe would replace it, not write to it.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(file), file.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temporary := filepath.Join(filepath.Dir(path), fmt.Sprintf(".%s.%08x.tmp", filepath.Base(path), rand.Uint32()))
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		defer os.Remove(temporary) //nolint:errcheck // gone already after the rename
		err = cmp.Or(fill(file), file.Sync(), file.Close())
	}
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if cause, ok := errors.AsType[*os.PathError](err); ok && cause.Path == temporary {
		cause.Path = path
	}
	return err
}
