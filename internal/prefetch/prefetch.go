// Package prefetch asks the processor to bring memory into its caches, and does
// not wait for it. It reads no value, so any memory may be named at any time.
package prefetch

import (
	"reflect"
	"unsafe"
)

// Value asks for a value, without what it points to.
func Value[T any](value *T) { lines(unsafe.Pointer(value), unsafe.Sizeof(*value)) }

// Slice asks for a slice's elements.
func Slice[T any](values []T) {
	if len(values) > 0 {
		lines(unsafe.Pointer(&values[0]), uintptr(len(values))*unsafe.Sizeof(values[0]))
	}
}

// Reachable returns the memory that a value leads to by up to so many pointers,
// outermost first, also through another package's private fields.
func Reachable(value reflect.Value, pointers int) (memory [][]byte) {
	switch kind := value.Kind(); {
	case pointers == 0:
	case kind == reflect.Interface:
		return Reachable(value.Elem(), pointers)
	case kind == reflect.Pointer && !value.IsNil():
		whole := unsafe.Slice((*byte)(value.UnsafePointer()), value.Type().Elem().Size())
		return append([][]byte{whole}, Reachable(value.Elem(), pointers-1)...)
	case kind == reflect.Struct:
		for _, field := range value.Fields() {
			memory = append(memory, Reachable(field, pointers)...)
		}
	}
	return memory
}
