//go:build amd64 || arm64

package prefetch

import "unsafe"

// lines asks for each 64-byte cache line of a range.
//
//go:noescape
func lines(start unsafe.Pointer, bytes uintptr)
