package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file tracks what makes a file on disk differ from the one that a script's command would read.

var (
	writingOperators = []syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll}
	// writingPrograms write the file that their last word names.
	writingPrograms = []string{"tee", "cp", "mv", "sponge"}
)

// noteWritten adds the files that a statement itself writes.
func (r *scriptReader) noteWritten(statement *syntax.Stmt) {
	var targets []*syntax.Word
	for _, redirect := range statement.Redirs {
		if slices.Contains(writingOperators, redirect.Op) {
			targets = append(targets, redirect.Word)
		}
	}
	if call, isCall := statement.Cmd.(*syntax.CallExpr); isCall && len(call.Args) > 1 {
		targets = append(targets, r.outputsOf(call.Args)...)
	}
	for _, target := range targets {
		fields, isKnown := r.variables.knownFields([]*syntax.Word{target})
		if isKnown && len(fields) == 1 && !slices.Contains(r.written, path.Clean(fields[0])) {
			r.written = append(r.written, path.Clean(fields[0]))
		}
	}
}

// outputsOf returns the words of a command that name files which it writes.
func (r *scriptReader) outputsOf(words []*syntax.Word) (outputs []*syntax.Word) {
	program := words[0].Lit()
	editsInPlace := program == "sed" && strings.HasPrefix(words[1].Lit(), "-i")
	if editsInPlace || slices.Contains(writingPrograms, program) {
		return words[len(words)-1:]
	}
	for i, word := range words[:len(words)-1] {
		if word.Lit() == "-o" || word.Lit() == "--output" {
			outputs = append(outputs, words[i+1])
		}
	}
	return outputs
}

// noteMove takes a cd. One to the script's own folder doesn't count, since that is where such a script is imported.
func (r *scriptReader) noteMove(call *syntax.CallExpr) {
	written := r.text[call.Pos().Offset():call.End().Offset()]
	namesScript := strings.Contains(written, "$0") || strings.Contains(written, "BASH_SOURCE")
	if !namesScript || strings.Contains(written, ")/") {
		r.hasMoved = true
	}
}
