package prefetch

import (
	"bytes"
	"fmt"
	"reflect"
	"testing"
	"unsafe"
)

func TestAskingChangesNothingAtAnyAlignmentOrLength(t *testing.T) {
	want := bytes.Repeat([]byte("0123456789"), 20)
	memory := bytes.Clone(want)
	for start := range memory {
		for end := start; end <= len(memory); end++ {
			Slice(memory[start:end])
		}
	}
	Slice([]int(nil))
	Value((*[4096]byte)(nil))
	Value(&struct{}{})
	if !bytes.Equal(memory, want) {
		t.Errorf("the memory is now %q", memory)
	}
}

func TestReachableFollowsPrivatePointersAndInterfaces(t *testing.T) {
	type outer struct {
		absent     *int
		unset, set fmt.Stringer
	}
	inner := &bytes.Buffer{}
	root := &outer{set: inner}
	got := Reachable(reflect.ValueOf(root), 3)
	if len(got) != 2 || unsafe.Pointer(&got[0][0]) != unsafe.Pointer(root) || unsafe.Pointer(&got[1][0]) != unsafe.Pointer(inner) ||
		uintptr(len(got[0])) != unsafe.Sizeof(*root) || uintptr(len(got[1])) != unsafe.Sizeof(*inner) {
		t.Errorf("found %v", got)
	}
	type ring struct{ next *ring }
	var endless ring
	endless.next = &endless
	if got := Reachable(reflect.ValueOf(endless), 3); len(got) != 3 {
		t.Errorf("followed %d pointers round a ring, want 3", len(got))
	}
	if got := Reachable(reflect.Value{}, 1); got != nil {
		t.Errorf("a field that is not there leads to %v", got)
	}
}
