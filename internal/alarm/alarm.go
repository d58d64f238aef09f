// Package alarm sleeps more exactly than time.Sleep, which on Linux wakes up
// to a millisecond late.
package alarm
