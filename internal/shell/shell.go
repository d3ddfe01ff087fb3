// Package shell splits and quotes words as a POSIX shell does. It runs nothing.
package shell

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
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
	Line int      // from SplitAll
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
	if !simple || len(file.Stmts) > 1 || len(statement.Redirs) > 0 || statement.Background || statement.Negated || !plainWords(call) {
		return c, errors.New("no shell runs it, so it can't have pipes, redirections, && or $(...); for those, write sh -c '...'")
	}
	return expandCall(call, expand.ListEnviron(environment...))
}

// Variable returns what stands in for a variable. isAssigned says that the text sets it, and assigned is its value if that
// is plain.
type Variable func(name, assigned string, isAssigned bool) string

// SplitAll reads the commands that a person may paste: several, and each of a
// pipe.
func SplitAll(text string, variable Variable) (commands []Command, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, err
	}
	assigned, varying := map[string]string{}, varyingNames(file)
	environment := expand.FuncEnviron(func(name string) string {
		if name == "IFS" {
			return ""
		}
		value, isAssigned := assigned[name]
		return variable(name, value, isAssigned || varying[name])
	})
	syntax.Walk(file, func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		if assignment, ok := node.(*syntax.Assign); ok && assignment.Name != nil {
			value := ""
			if !varying[assignment.Name.Value] && plainWords(&syntax.CallExpr{Assigns: []*syntax.Assign{assignment}}) {
				value, _ = expand.Literal(&expand.Config{Env: environment}, assignment.Value)
			}
			assigned[assignment.Name.Value] = value
			return false
		}
		if !isCall || len(call.Args) == 0 || err != nil {
			return err == nil
		}
		c, failed := Command{}, errors.New("it has $(...) or the like, and no command is run here; put the value in a variable")
		if plainWords(call) {
			c, failed = expandCall(call, environment)
		}
		if c.Line = int(call.Pos().Line()); failed != nil {
			err = fmt.Errorf("%d: %w", c.Line, failed)
		}
		commands = append(commands, c)
		return false
	})
	return commands, err
}

// varyingNames returns the variables whose values only running the file would tell: those that a condition, a loop, a
// function, arithmetic or a built-in command may change.
func varyingNames(file *syntax.File) map[string]bool {
	varying := map[string]bool{}
	addWords := func(within syntax.Node) {
		for node := range syntax.Preorder(within) {
			if word, isWord := node.(*syntax.Lit); isWord {
				varying[word.Value] = true
			}
		}
	}
	for _, statement := range file.Stmts {
		_, isCall := statement.Cmd.(*syntax.CallExpr)
		_, isDeclaration := statement.Cmd.(*syntax.DeclClause)
		for node := range syntax.Preorder(statement) {
			switch node := node.(type) {
			case *syntax.Assign:
				if node.Name != nil && (node.Append || !isCall && !isDeclaration) {
					varying[node.Name.Value] = true
				}
			case *syntax.WordIter:
				varying[node.Name.Value] = true
			case *syntax.ArithmCmd, *syntax.ArithmExp, *syntax.LetClause, *syntax.CStyleLoop:
				addWords(node)
			case *syntax.CallExpr:
				if len(node.Args) > 0 && slices.Contains(assigningCommands, node.Args[0].Lit()) {
					for _, word := range node.Args[1:] {
						varying[word.Lit()] = true
					}
				}
			}
		}
	}
	return varying
}

var assigningCommands = []string{"read", "unset", "getopts", "mapfile", "readarray", "printf"}

func expandCall(call *syntax.CallExpr, environment expand.Environ) (c Command, err error) {
	config := &expand.Config{Env: environment, NoUnset: true}
	for _, assignment := range call.Assigns {
		value, err := expand.Literal(config, assignment.Value)
		if err != nil {
			return c, err
		}
		c.Env = append(c.Env, assignment.Name.Value+"="+value)
	}
	if c.Args, err = expand.Fields(config, call.Args...); err == nil && len(c.Args) == 0 {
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
			plain = plain && node.Param != nil && node.Index == nil && node.Slice == nil && node.Repl == nil && !node.Excl &&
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
