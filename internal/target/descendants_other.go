//go:build unix && !linux

package target

import "syscall"

// marker matches no process here. Only Linux shows what a process has inherited.
type marker struct{}

func newMarker() marker { return marker{} }

func (marker) environment() []string      { return nil }
func (marker) apply(int)                  {}
func (marker) matches(int) bool           { return false }
func (marker) processes() []int           { return nil }
func (marker) signal(int, syscall.Signal) {}
func (marker) killScript() string         { return "" }
