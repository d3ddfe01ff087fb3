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
func (r *scriptReader) noteMove(program string, words []*syntax.Word, runs Certainty) {
	var target string
	if len(words) > 0 {
		target = r.source(words[len(words)-1])
	}
	wasAway := r.hasMoved
	switch {
	case program == "popd" || target == "-":
		// A deeper stack of folders is taken to be still away.
		r.hasMoved, r.hadMoved = r.hadMoved, true
	case r.pathToOwnFolder(target) != notOwnFolder:
		r.hasMoved, r.hadMoved = false, wasAway
	default:
		r.hasMoved, r.hadMoved = true, wasAway
	}
	if runs == Doubtful && wasAway {
		r.hasMoved = true
	}
}

// ownPath says whether a word names the script's own folder, and how.
type ownPath uint8

const (
	notOwnFolder ownPath = iota
	relativeOwnFolder
	absoluteOwnFolder
)

// These match the usual ways to name a script's folder, once insignificant has been removed.
const (
	scriptPath     = `\$(0|BASH_SOURCE|\{(0|BASH_SOURCE(\[0\])?)\})`
	resolver       = `(realpath|readlink -[fe])`
	relativeFolder = `(\$\(dirname ` + scriptPath + `\)|\$\{(0|BASH_SOURCE(\[0\])?)%/\*\})`
	absoluteFolder = `\$\((cd ` + relativeFolder + ` ?(&&|;) ?pwd|` + resolver + ` ` + relativeFolder +
		`|dirname \$\(` + resolver + ` ` + scriptPath + `\))\)`
)

var (
	insignificant = regexp.MustCompile(`"| +(--|-P|[&2]?> ?/dev/null|2>&1)`)
	innerSpaces   = strings.NewReplacer("( ", "(", " )", ")")
	isRelativeOwn = regexp.MustCompile(`^` + relativeFolder + `/?$`).MatchString
	isAbsoluteOwn = regexp.MustCompile(`^` + absoluteFolder + `/?$`).MatchString
	onlyVariable  = regexp.MustCompile(`^\$\{?(\w+)\}?/?$`)
)

// pathToOwnFolder takes a word as it is written. The script's own path may be relative, so after a move only a
// variable that was made absolute before it leads back.
func (r *scriptReader) pathToOwnFolder(word string) ownPath {
	word = innerSpaces.Replace(insignificant.ReplaceAllString(word, ""))
	variable := onlyVariable.FindStringSubmatch(word)
	switch {
	case variable != nil && (!r.hasMoved || r.ownFolderNames[variable[1]] == absoluteOwnFolder):
		return r.ownFolderNames[variable[1]]
	case r.hasMoved:
		return notOwnFolder
	case isAbsoluteOwn(word):
		return absoluteOwnFolder
	case isRelativeOwn(word):
		return relativeOwnFolder
	}
	return notOwnFolder
}
