package shell

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file looks for what a script's reader would otherwise lose in silence.

// noteUnread adds a doubtful statement for each line that names a program where the reader has not been, as in a string
// for another shell, an alias, or a function that no known command calls.
func (r *scriptReader) noteUnread(file *syntax.File) {
	mention := regexp.MustCompile(`(^|[\s/=;|&(])(` + strings.Join(r.programs, "|") + `)(\s|$)`)
	syntax.Walk(file, func(node syntax.Node) bool {
		if r.understood[node] {
			return false
		}
		var text string
		switch node := node.(type) {
		case *syntax.Lit:
			text = node.Value
		case *syntax.SglQuoted:
			text = node.Value
		}
		if text != "" && mention.MatchString(text) {
			r.statements = append(r.statements, Statement{Line: int(node.Pos().Line()), Runs: Doubtful})
		}
		return true
	})
}

// checkPaste refuses a command that the shell would cut short, as it does with many that are copied from a page.
func (r *scriptReader) checkPaste(statement *syntax.Stmt, call *syntax.CallExpr) error {
	if len(call.Args) == 0 {
		return nil
	}
	if strings.HasPrefix(call.Args[0].Lit(), "-") {
		return errors.New(`this line starts with an option; end the line before it with a \`)
	}
	if !slices.Contains(r.programs, call.Args[0].Lit()) {
		return nil
	}
	isEscapedSpace := func(word *syntax.Word) bool { return word.Lit() == `\ ` }
	isPlaceholder := func(redirect *syntax.Redirect) bool {
		return redirect.Op == syntax.RdrIn && redirect.Word.End().Offset() < uint(len(r.text)) && r.text[redirect.Word.End().Offset()] == '>'
	}
	afterAmpersand := r.text[min(statement.Semicolon.Offset()+1, uint(len(r.text))):]
	switch {
	case slices.ContainsFunc(call.Args, isEscapedSpace):
		return errors.New(`a space follows a \, so the command does not go on to the next line`)
	case slices.ContainsFunc(statement.Redirs, isPlaceholder):
		return errors.New("it has a placeholder in < and >; put a value there")
	case statement.Background && queryStart.MatchString(afterAmpersand):
		return errors.New("an & ends the command in the middle of its URL; put the URL in quotes")
	}
	return nil
}

var queryStart = regexp.MustCompile(`^[\w\[\]%.-]+=`)
