// Package faults holds the switches that turn on the faults and their harmless look-alikes.
package faults

import (
	"fmt"
	"slices"
	"strings"
)

var known = []string{
	"transition-policy", "link-status", "board-votes", "list-labels", "unfurl-retries", "commit-total",
	"small-pool", "reminder-workers", "origin-patterns", "trending-rank", "preview-slots", "close-connections",
	"log-shipping", "export-text", "mention-scan", "spam-backend",

	// These do no harm.
	"project-cache", "title-index", "stats-job", "state-counts",
}

// enabled is written only by Load, before any other goroutine starts.
var enabled = map[string]bool{}

// Load turns on the switches in a comma-separated list.
func Load(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if name == "" {
			continue
		}
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown switch %q in FAULTS", name)
		}
		enabled[name] = true
	}
	return nil
}

// On reports whether a switch is on.
func On(name string) bool {
	return enabled[name]
}
