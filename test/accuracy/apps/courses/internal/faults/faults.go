// Package faults holds the switches that choose between faulty and repaired code.
package faults

import (
	"fmt"
	"slices"
	"strings"
)

var known = []string{
	"syllabus-progress", "certificate-code", "review-total", "watch-total", "enroll-charge", "report-database",
	"tax-quote", "board-order", "comment-filter", "suggest-distance", "caption-attempts", "activity-delivery",
	"reminder-scan", "attempt-lease", "video-status", "replay-entries",
	// These are harmless.
	"search-index", "review-authors", "popular-courses",
}

var enabled = map[string]bool{}

// Set turns on the switches in a comma-separated list. It must be called before any goroutine calls On.
func Set(list string) error {
	for name := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown switch %q in FAULTS", name)
		}
		enabled[name] = true
	}
	return nil
}

// On reports whether a switch is on.
func On(name string) bool { return enabled[name] }
