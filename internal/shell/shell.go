// Package shell splits and quotes words as a POSIX shell does, and reads shell scripts for their commands. It runs
// nothing.
//
// ReadScript follows a script through its assignments, functions and simple loops. Each Statement that it returns has a
// Certainty, since the script alone may not tell whether or how often that would run.
package shell

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxLine is far above any command that a person writes.
const maxLine = 128 << 10

// Command is one simple command.
type Command struct {
	Env  []string // the NAME=VALUE words before the program
	Args []string // never empty
}

// Split reads a command line. Variables come from environment, and one that is
// not there is an error. No pattern is matched against files. Errors never quote
// the line, which may hold a secret.
func Split(line string, environment []string) (c Command, err error) {
	if len(line) > maxLine {
		return c, fmt.Errorf("it is longer than the limit of %d KiB", maxLine>>10)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return c, fmt.Errorf("column %w", errors.New(strings.TrimPrefix(err.Error(), "1:")))
	}
	if len(file.Stmts) == 0 {
		return c, errors.New("it is empty")
	}
	statement := file.Stmts[0]
	call, simple := statement.Cmd.(*syntax.CallExpr)
	usesShellSyntax := len(file.Stmts) > 1 || len(statement.Redirs) > 0 || statement.Background || statement.Negated
	if !simple || usesShellSyntax || !plainWords(call) {
		return c, errors.New("no shell runs it, so it can't have pipes, redirections, && or $(...); for those, write sh -c '...'")
	}
	return expandCall(call, expand.ListEnviron(environment...))
}

func expandCall(call *syntax.CallExpr, environment expand.Environ) (c Command, err error) {
	config := &expand.Config{Env: environment, NoUnset: true}
	for _, assignment := range call.Assigns {
		value, err := expand.Literal(config, assignment.Value)
		if err != nil {
			return c, err
		}
		c.Env = append(c.Env, assignment.Name.Value+"="+value)
	}
	c.Args, err = expand.Fields(config, call.Args...)
	if err == nil && len(c.Args) == 0 {
		err = errors.New("it names no program")
	}
	return c, err
}

// plainWords reports whether call has only text, quotes and simple variables.
func plainWords(call *syntax.CallExpr) bool {
	plain := true
	syntax.Walk(call, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil, *syntax.CallExpr, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.Assign:
			plain = plain && node.Array == nil && node.Index == nil
		case *syntax.ParamExp:
			plain = plain && node.Param != nil && node.Index == nil && node.Slice == nil && node.Repl == nil &&
				!node.Excl &&
				(node.Exp == nil || node.Exp.Op == syntax.DefaultUnset || node.Exp.Op == syntax.DefaultUnsetOrNull)
		default:
			plain = false
		}
		return plain
	})
	return plain
}

var bareWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote makes text one word.
func Quote(text string) string {
	if bareWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
