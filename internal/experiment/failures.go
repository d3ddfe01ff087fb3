package experiment

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
)

const (
	// maxLogPatterns bounds the kinds of line that are remembered, and that are counted in one step.
	maxLogPatterns = 20_000
	// maxScannedLog is how much of the end of a step's output is read.
	maxScannedLog = 512 << 10
	// shownLogLines is how many of the commonest new lines a failing step shows.
	shownLogLines = 3
	// sampleWidth bounds a line or a body that is shown.
	sampleWidth = 200
)

// variablePart is a word with a digit in it, such as a time, a duration, an id or an address.
var variablePart = regexp.MustCompile(`[\w.:+µ-]*\d[\w.:+µ-]*`)

// gcTracePart is in a line of the garbage collector's trace that the service's own output has split in two.
var gcTracePart = regexp.MustCompile(`^gc 0 @|ms clock, |MB goal, |^\S* ?P$`)

// failureSampler tells the lines that a service writes when it fails from those that it always writes.
type failureSampler struct {
	// usual has the pattern of every line that was written while the service was healthy.
	usual map[string]bool
}

// logLine is one kind of line, with its first example.
type logLine struct {
	example      string
	count, order int
}

// countLines groups lines that differ only in their variable parts.
func countLines(output string) map[string]*logLine {
	const maxCompared = 400
	if len(output) > maxScannedLog {
		_, output, _ = strings.Cut(output[len(output)-maxScannedLog:], "\n")
	}
	lines := map[string]*logLine{}
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		pattern := strings.Join(strings.Fields(variablePart.ReplaceAllString(line[:min(len(line), maxCompared)], "0")),
			" ")
		if lines[pattern] == nil && line != "" && len(lines) < maxLogPatterns {
			lines[pattern] = &logLine{example: line, order: len(lines)}
		}
		if counted := lines[pattern]; counted != nil {
			counted.count++
		}
	}
	return lines
}

// learn takes the output of a healthy service.
func (f *failureSampler) learn(output string) {
	if f.usual == nil {
		f.usual = map[string]bool{}
	}
	for pattern := range countLines(output) {
		if len(f.usual) < maxLogPatterns {
			f.usual[pattern] = true
		}
	}
}

// newLines returns the commonest kinds of line that a healthy service did not write.
func (f *failureSampler) newLines(output string) []*logLine {
	lines := countLines(output)
	maps.DeleteFunc(lines, func(pattern string, _ *logLine) bool {
		return f.usual[pattern] || gcTracePart.MatchString(pattern)
	})
	sorted := slices.SortedFunc(maps.Values(lines), func(a, b *logLine) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.order, b.order))
	})
	return sorted[:min(len(sorted), shownLogLines)]
}

// showWhyRequestsFailed shows a sample of a load's failed responses, and what the service logged meanwhile.
func (s *session) showWhyRequestsFailed(result *load.Result) {
	if sample := s.describeFailedResponse(result); sample != "" {
		s.showFailure("A response: " + sample)
	}
	s.showLogOfFailure()
}

// describeFailedResponse is empty if no failure had a response.
func (s *session) describeFailedResponse(result *load.Result) string {
	sample := result.Sample
	if sample == nil {
		return ""
	}
	text := fmt.Sprintf("%d %s", sample.Status, http.StatusText(sample.Status))
	if step := s.setup.Script.Groups[sample.Group].Step; step != "" {
		text = step + " got " + text
	}
	if sample.Cause != load.BadStatus {
		text += "; " + sample.Detail
	}
	body := sample.Body
	// A body that was cut may end in half of a secret, which can't be recognized.
	if len(body) == load.MaxSampleBody {
		body = body[:bytes.LastIndexAny(body, " \t\n\",<>")+1]
	}
	if len(body) > 0 && utf8.Valid(body) && !bytes.Contains(body, []byte{0}) {
		text += ": " + string(body)
	}
	return excerpt(s.secrets().Exchange(s.setup.Script.HideSessionSecrets(text)), sampleWidth)
}

func (s *session) showLogOfFailure() {
	for _, line := range s.failures.newLines(s.service.NewOutput()) {
		// A secret must be hidden before the line is cut, since half of one can't be recognized.
		text := excerpt(s.secrets().Text(s.setup.Script.HideSessionSecrets(line.example)), sampleWidth)
		s.showFailure(fmt.Sprintf("Its log, %s×: %s", stats.FormatCount(uint64(line.count)), text))
	}
}

// showFailure stores the text only if the user asked for that, since a report may be sent to anyone.
func (s *session) showFailure(text string) {
	const maxNotes = 40
	s.log.say("    %s", text)
	if s.setup.ReportFailures && len(s.log.run.Notes) < maxNotes {
		s.log.run.Note(text)
	}
}
