// Package diagnose turns observations of a service into findings. It is pure: the same input always gives the same
// diagnosis.
//
// It works in three stages. Package model sorts the evidence into resources and the demands on them, with the help of
// package golang, which knows Go's runtime and libraries. Package rules finds the causes in that model, and ranks them
// by the gain of fixing each. This package adds the tables that back them up, and checks that all the figures add up.
// Every number that a decision turns on is in package thresholds.
package diagnose

import (
	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
)

// The types of a diagnosis that the stages define.
type (
	// Input is what a diagnosis rests on.
	Input = model.Input
	// Site is a line of the user's own code.
	Site = model.Site
	// Gain is how many times more capacity a fix would give.
	Gain = model.Gain
	// Kind is a way for a request to spend time.
	Kind = golang.Kind
	// Finding is one cause.
	Finding = rules.Finding
	// Excerpt is some lines of a source file.
	Excerpt = rules.Excerpt
	// Gap is checks that could not run, and what would let them.
	Gap = rules.Gap
)

// Diagnosis is the answer to "what stops it there?".
type Diagnosis struct {
	Findings  []Finding  // the worst first
	Resources []Resource // the first finding's, and then the fullest
	Budget    *Budget    // nil if no request was seen
	Databases []Database
	Unchecked []Gap
	Notes     []string
	// NoCause is the note that says what was seen in place of a finding, if there is one.
	NoCause  string
	Warnings []string // why the observation may not be trusted
}

// Diagnose applies every rule to one process.
func Diagnose(in Input) Diagnosis {
	warning, elsewhere := checkProcess(in)
	var d Diagnosis
	if !elsewhere {
		d = diagnoseModel(model.New(in))
	}
	if warning != "" {
		d.Warnings = append(d.Warnings, warning)
	}
	return d
}

func diagnoseModel(m *model.Model) Diagnosis {
	found := rules.Apply(m)
	d := Diagnosis{
		Findings:  found.Findings,
		Resources: resourcesOf(m, found),
		Budget:    budgetOf(m),
		Databases: databasesOf(m),
		Unchecked: rules.Unchecked(m, found.Findings),
	}
	d.NoCause = noCause(m, d)
	d.Notes = append(notesOn(m, d), databaseNotes(m)...)
	d.Warnings = append(warningsOn(m), databaseWarnings(m)...)
	d.withholdImpossible(m)
	return d
}
