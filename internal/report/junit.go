package report

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/store"
)

type junitSuite struct {
	XMLName   xml.Name  `xml:"testsuite"`
	Name      string    `xml:"name,attr"`
	Tests     int       `xml:"tests,attr"`
	Failures  int       `xml:"failures,attr"`
	Errors    int       `xml:"errors,attr"`
	Skipped   int       `xml:"skipped,attr"`
	Timestamp string    `xml:"timestamp,attr"`
	Seconds   float64   `xml:"time,attr"`
	Case      junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds float64       `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out"`
}

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
}

// JUnit writes the run as one test, which passes only if brunt exited 0. An
// inconclusive run is an error, since a skipped test would let a build through.
func JUnit(w io.Writer, run *store.Run) error {
	var output strings.Builder
	Summary(&output, run, "")
	took := max(run.TookSeconds, run.Seconds)
	suite := junitSuite{
		Name:      "brunt",
		Tests:     1,
		Timestamp: run.Started.UTC().Format("2006-01-02T15:04:05"),
		Seconds:   took,
	}
	suite.Case = junitCase{
		Name:    Clean(run.Target.String()),
		Class:   "brunt." + run.Command,
		Seconds: took,
		Output:  output.String(),
	}
	outcome := run.Outcome()
	if outcome == store.OutcomeDone && hasInconclusiveGate(run) {
		outcome = store.OutcomeInconclusive
	}
	problem := &junitProblem{Type: string(outcome), Message: Clean(headline(run))}
	switch outcome {
	case store.OutcomeDone:
	case store.OutcomeMissed:
		suite.Failures, suite.Case.Failure = 1, problem
	default:
		suite.Errors, suite.Case.Error = 1, problem
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	return writeLines(w, []string{xml.Header + string(text)})
}

func hasInconclusiveGate(run *store.Run) bool {
	return run.AB != nil && slices.ContainsFunc(run.AB.Gates, func(gate store.Gate) bool { return gate.Inconclusive })
}
