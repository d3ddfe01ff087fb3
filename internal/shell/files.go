package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file tracks what makes a file on disk differ from the one that a script's command would read.

var (
	writingOperators = []syntax.RedirOperator{
		syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll,
	}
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
	if program == "grep" {
		return nil // Its -o names no file.
	}
	for i, word := range words[:len(words)-1] {
		if word.Lit() == "-o" || word.Lit() == "--output" {
			outputs = append(outputs, words[i+1])
		}
	}
	return outputs
}

// noteMove takes a command that changes the folder. A move to the script's own folder doesn't count, since that is
// where such a script is imported.
func (r *scriptReader) noteMove(program string, words []*syntax.Word) {
	var target string
	if len(words) > 0 {
		target = r.source(words[len(words)-1])
	}
	switch {
	case program == "popd" || target == "-":
		// A deeper stack of folders is taken to be still away.
		r.hasMoved, r.hadMoved = r.hadMoved, true
	case r.isOwnFolder(target):
		r.hasMoved, r.hadMoved = false, r.hasMoved
	default:
		r.hasMoved, r.hadMoved = true, r.hasMoved
	}
}

var (
	// ownFolder matches the usual ways to name a script's folder, and furtherPath a step from there to another.
	ownFolder    = regexp.MustCompile(`\$\{?(0|BASH_SOURCE)\b`)
	furtherPath  = regexp.MustCompile(`[)}]"?/[\w.]`)
	onlyVariable = regexp.MustCompile(`^"?\$\{?(\w+)\}?"?$`)
)

// isOwnFolder takes a word as it is written.
func (r *scriptReader) isOwnFolder(word string) bool {
	if variable := onlyVariable.FindStringSubmatch(word); variable != nil {
		return r.ownFolderNames[variable[1]]
	}
	return ownFolder.MatchString(word) && !furtherPath.MatchString(word)
}
