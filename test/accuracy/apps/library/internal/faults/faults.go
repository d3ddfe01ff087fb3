// Package faults reads the switches that change how the service behaves.
package faults

import (
	"fmt"
	"slices"
	"strings"
)

var known = []string{
	"loans-unindexed", "isbn-normalized", "genre-total", "gapless-loan-numbers", "reviews-own-connection",
	"pg-pool-oversized", "numeric-card", "random-picks", "reconcile-locked", "event-counts-each",
	"mysql-single-connection", "holds-by-pattern", "trending-live", "desks-each", "loan-titles-each",
	"events-unindexed", "branches-uncached", "circulation-report",
}

// Set holds the switches that are on.
type Set map[string]bool

// Parse reads switch names separated by commas. An unknown name is an error.
func Parse(list string) (Set, error) {
	set := Set{}
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if name == "" {
			continue
		}
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown switch %q in FAULTS", name)
		}
		set[name] = true
	}
	return set, nil
}

// On reports whether the named switch is on.
func (s Set) On(name string) bool { return s[name] }
