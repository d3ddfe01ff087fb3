package rules

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestEachRuleHasAFileAndExplainsOnlyOtherRules(t *testing.T) {
	for _, rule := range All {
		if _, err := os.Stat(strings.ReplaceAll(rule.ID, "-", "_") + ".go"); err != nil {
			t.Error(err)
		}
		for _, id := range rule.Explains {
			if id == rule.ID || !slices.ContainsFunc(All, func(other *Rule) bool { return other.ID == id }) {
				t.Errorf("%s explains %q", rule.ID, id)
			}
		}
	}
}
