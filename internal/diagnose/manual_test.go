package diagnose

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/brunt-dev/brunt/internal/diagnose/rules"
)

const findingsPage = "../../docs/findings.md"

var sampleOnPage = regexp.MustCompile("(?s)\n## ([a-z-]+)\n\n[^\n]*\n\n```text\n(.*?)\n```")

// With -update, this test writes the page. A finding that no recorded case gives keeps the sample that the page has.
func TestTheManualHasEveryFinding(t *testing.T) {
	text, err := os.ReadFile(findingsPage)
	if err != nil {
		t.Fatal(err)
	}
	samples := map[string]string{}
	for _, match := range sampleOnPage.FindAllStringSubmatch(string(text), -1) {
		samples[match[1]] = match[2]
	}
	if *update {
		addRecordedSamples(t, samples)
	}
	page, _, _ := strings.Cut(string(text), "\n## ")
	for _, rule := range rules.All {
		page += sectionOf(rule, samples[rule.ID])
	}
	if *update {
		if err := os.WriteFile(findingsPage, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if page != string(text) {
		t.Error("docs/findings.md is out of date; run go test ./internal/diagnose -run Manual -update")
	}
}

func sectionOf(rule *rules.Rule, sample string) string {
	var needs []string
	for _, need := range rule.Needs {
		if !slices.Contains(needs, need.Name) {
			needs = append(needs, need.Name)
		}
	}
	section := fmt.Sprintf("\n## %s\n\n%s", rule.ID, rule.Meaning)
	if needs != nil {
		section += fmt.Sprintf(" Needs: %s.", strings.Join(needs, ", "))
	}
	if sample != "" {
		section += "\n\n```text\n" + sample + "\n```"
	}
	return section + "\n"
}

// addRecordedSamples takes, for each finding, the shortest text among the recorded cases in which it comes first.
func addRecordedSamples(t *testing.T, samples map[string]string) {
	shortest := map[string]string{}
	add := func(input Input) {
		findings := Diagnose(input).Findings
		if len(findings) == 0 {
			return
		}
		f := findings[0]
		const width = 110
		sample := ansi.Wordwrap(f.Summary, width, "") + "\n" + ansi.Wordwrap(f.Fix, width, "")
		if known := shortest[f.ID]; known == "" || len(sample) < len(known) {
			shortest[f.ID], samples[f.ID] = sample, sample
		}
	}
	small, _ := filepath.Glob("testdata/*.json.gz")
	for _, file := range small {
		add(readCase(t, strings.TrimSuffix(filepath.Base(file), ".json.gz")).Input)
	}
	layered, _ := filepath.Glob("testdata/layered/*.json.zst")
	for _, file := range layered {
		add(readLayered(t, strings.TrimSuffix(filepath.Base(file), ".json.zst")).Input)
	}
}
