//go:build linux

package rig

import (
	"fmt"
	"slices"
	"strings"
)

// CheckNames fails unless each chosen name is that of a known benchmark.
func CheckNames[Benchmark any](chosen []string, known []Benchmark, nameOf func(Benchmark) string) error {
	var names []string
	for _, benchmark := range known {
		names = append(names, nameOf(benchmark))
	}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no benchmark %q; there are %s", name, strings.Join(names, ", "))
		}
	}
	return nil
}
