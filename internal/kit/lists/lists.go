// Package lists has what package slices lacks. No function changes the list that it is given.
package lists

import "slices"

// Where returns a copy of the items that are wanted.
func Where[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}

// Union returns a list with the items that it lacks added, in order. It writes nothing into the list's own array.
func Union[T comparable](list []T, items ...T) []T {
	list = slices.Clip(list)
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Mapped returns what a function makes of each item. It is nil only for a nil list.
func Mapped[From, To any](items []From, change func(From) To) []To {
	if items == nil {
		return nil
	}
	changed := make([]To, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}

// Find returns the first item that is wanted, or the zero value.
func Find[T any](items []T, wanted func(T) bool) (none T) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i]
	}
	return none
}
