package rules

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the manual's table of findings")

func TestTheManualListsEveryRule(t *testing.T) {
	const page = "../../../docs/diagnosis.md"
	table := "| Id | Means | Needs |\n|---|---|---|\n"
	for _, rule := range All {
		var needs []string
		for _, need := range rule.Needs {
			if !slices.Contains(needs, need.Name) {
				needs = append(needs, need.Name)
			}
		}
		table += fmt.Sprintf("| `%s` | %s | %s |\n", rule.ID, rule.Meaning, strings.Join(needs, ", "))
	}
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`(rules -update.\. -->\n\n)(\|.*\n)*\n?`).ReplaceAllString(string(text), "${1}"+table+"\n")
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !strings.Contains(string(text), table) {
		t.Error("the table of findings is out of date; run this test with -update")
	}
}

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
