package store

import "slices"

// StopReason is why a command ended before its plan did. It is empty for one that did not.
type StopReason string

// The reasons for a stop.
const (
	Interrupted  StopReason = "interrupted"  // by a signal
	Aborted      StopReason = "aborted"      // by --abort-on
	Rejected     StopReason = "rejected"     // the first requests of find, ab or tune did not succeed
	Unresponsive StopReason = "unresponsive" // the target did not recover from a step
	Crashed      StopReason = "crashed"      // the service that brunt started ended by itself
	Failed       StopReason = "failed"       // a trial could not be set up, or a step's feed ran out
	LostWorker   StopReason = "lost_worker"  // a worker, or NATS, went away
	Unfinished   StopReason = "unfinished"   // it is still going, or brunt was killed
)

// WarningKind says what a warning means for the reader.
type WarningKind string

// The kinds of warning.
const (
	// Doubt is a reason not to take the answer at face value.
	Doubt WarningKind = "doubt"
	// EarlyStop says why the command ended before its plan did.
	EarlyStop WarningKind = "stop"
	// PartialDiagnosis says that evidence is missing. The measured results stand.
	PartialDiagnosis WarningKind = "diagnosis"
	// ActionNeeded asks the user to do something, such as dropping an index that was left behind.
	ActionNeeded WarningKind = "action"
	// Routine is a caution that holds for most runs in the same setting. Reports fold it away.
	Routine WarningKind = "routine"
)

// Warning is a sentence without its capital letter and full stop.
type Warning struct {
	Kind WarningKind
	Text string
}

// Warn adds a warning, unless the run has the same text already.
func (run *Run) Warn(kind WarningKind, text string) {
	if slices.Contains(run.Warnings, text) {
		return
	}
	for len(run.WarningKinds) < len(run.Warnings) {
		run.WarningKinds = append(run.WarningKinds, Doubt)
	}
	run.Warnings = append(run.Warnings, text)
	run.WarningKinds = append(run.WarningKinds, kind)
}

// TypedWarnings returns the warnings with their kinds. A warning that was stored without a kind is a Doubt.
func (run *Run) TypedWarnings() []Warning {
	warnings := make([]Warning, len(run.Warnings))
	for i, text := range run.Warnings {
		warnings[i] = Warning{Kind: Doubt, Text: text}
		if i < len(run.WarningKinds) {
			warnings[i].Kind = run.WarningKinds[i]
		}
	}
	return warnings
}

// Note adds a sentence to the notes, unless they have it already.
func (run *Run) Note(text string) {
	if !slices.Contains(run.Notes, text) {
		run.Notes = append(run.Notes, text)
	}
}
