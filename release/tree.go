package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type file struct {
	data []byte
	mode int64 // as for chmod
}

func regular(data []byte) file    { return file{data, 0o644} }
func executable(data []byte) file { return file{data, 0o755} }

// tree is files by their slash-separated paths; that of a directory ends in a slash.
// It is kept in memory, so that no umask, owner or clock of the machine reaches an archive.
type tree map[string]file

// readTree reads files, and directories with all that is in them but hidden files.
func readTree(roots ...string) (tree, error) {
	t := tree{}
	for _, root := range roots {
		err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
				return err
			}
			data, err := os.ReadFile(name)
			t[filepath.ToSlash(name)] = regular(data)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

// under returns the tree moved into a directory.
func (t tree) under(dir string) tree {
	moved := tree{}
	for name, f := range t {
		moved[dir+"/"+name] = f
	}
	return moved
}

// withParents returns the tree with an entry for each directory.
func (t tree) withParents() tree {
	all := tree{}
	for name := range t {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			all[dir+"/"] = file{mode: 0o755}
		}
	}
	maps.Copy(all, t)
	return all
}

// save writes the tree's contents into a directory, as plain files.
func (t tree) save(dir string) error {
	for name, f := range t {
		name = filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, f.data, 0o666)); err != nil {
			return err
		}
	}
	return nil
}

func (t tree) tarGz(date time.Time) ([]byte, error) {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	w, all := tar.NewWriter(compressor), t.withParents()
	for _, name := range all.names() {
		f := all[name]
		if err := w.WriteHeader(&tar.Header{Name: name, Mode: f.mode, Size: int64(len(f.data)), ModTime: date}); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := cmp.Or(w.Close(), compressor.Close())
	return out.Bytes(), err
}

func (t tree) zip(date time.Time) ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range t.names() {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: date}
		header.SetMode(fs.FileMode(t[name].mode))
		entry, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(t[name].data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

// gzipped returns the tree with each file compressed, and named for that.
func (t tree) gzipped() (tree, error) {
	compressed := tree{}
	for name, f := range t {
		var out bytes.Buffer
		w, _ := gzip.NewWriterLevel(&out, gzip.BestCompression) // the level is valid
		_, err := w.Write(f.data)
		if err := cmp.Or(err, w.Close()); err != nil {
			return nil, err
		}
		compressed[name+".gz"] = file{out.Bytes(), f.mode}
	}
	return compressed, nil
}
