package shell

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file looks for what a script's reader would otherwise lose in silence.

// noteUnread adds a doubtful statement for each line that names a program where the reader has not been, as in a string
// for another shell, an alias, or a function that no known command calls.
func (r *scriptReader) noteUnread(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		if r.understood[node] {
			return false
		}
		if r.mention.MatchString(textOf(node)) {
			r.statements = append(r.statements, Statement{Line: int(node.Pos().Line()), Runs: Doubtful})
		}
		return true
	})
}

// textOf is empty for a node that is not literal text.
func textOf(node syntax.Node) string {
	switch node := node.(type) {
	case *syntax.Lit:
		return node.Value
	case *syntax.SglQuoted:
		return node.Value
	}
	return ""
}

// understandText accounts for the literal text of a part of the script, but not for the commands within it. It reports
// whether that text names a program.
func (r *scriptReader) understandText(part syntax.Node) (namesProgram bool) {
	syntax.Walk(part, func(node syntax.Node) bool {
		if text := textOf(node); text != "" {
			r.understood[node] = true
			namesProgram = namesProgram || r.mention.MatchString(text)
		}
		_, isCommand := node.(*syntax.Stmt)
		return !isCommand
	})
	return namesProgram
}

// anyArgument stands for all of a function's arguments in commandNames.
const anyArgument = "@"

// usesCommand reports whether a part of the script has a variable that may hold a command.
func (r *scriptReader) usesCommand(part syntax.Node) bool {
	for node := range syntax.Preorder(part) {
		parameter, isParameter := node.(*syntax.ParamExp)
		if !isParameter || parameter.Param == nil {
			continue
		}
		name := parameter.Param.Value
		if strings.Trim(name, "0123456789*") == "" {
			name = anyArgument
		}
		if r.commandNames[name] {
			return true
		}
	}
	return false
}

// noteMayHoldCommand takes the arguments of a command such as read, whose input is unknown. That may be any command
// that a variable holds.
func (r *scriptReader) noteMayHoldCommand(names []*syntax.Word) {
	if !slices.Contains(slices.Collect(maps.Values(r.commandNames)), true) {
		return
	}
	for _, name := range names {
		r.commandNames[name.Lit()] = true
	}
	r.commandNames["REPLY"], r.commandNames["MAPFILE"] = true, true
}

// noteHandedOn adds a doubtful statement if some other program is given text that would send a request when it is run.
func (r *scriptReader) noteHandedOn(program string, words []*syntax.Word) {
	runsText := slices.Contains(slices.Concat(shells, textRunners), program) || r.feedsShell
	if !runsText {
		return
	}
	for _, word := range words {
		fields, isKnown := r.variables.knownFields([]*syntax.Word{word})
		if r.sends(strings.Join(fields, " "), map[string]bool{}) || !isKnown && r.usesCommand(word) {
			r.addStatement(words, Doubtful)
			return
		}
	}
}

// textRunners may run their arguments as commands, or start a shell that does.
var textRunners = append([]string{"trap", "xargs", "parallel", "watch", "ssh", "su", "docker", "kubectl"}, wrappers...)

// sends reports whether text names a program, or a function that does. seen has the functions already looked at.
func (r *scriptReader) sends(text string, seen map[string]bool) bool {
	if r.mention.MatchString(text) {
		return true
	}
	for _, name := range commandWord.FindAllString(text, -1) {
		body := r.functions[name]
		if body == nil || seen[name] {
			continue
		}
		seen[name] = true
		if r.sends(r.source(body), seen) {
			return true
		}
	}
	return false
}

var commandWord = regexp.MustCompile(`[\w./-]+`)

// checkPaste refuses a command that the shell would cut short, as it does with many that are copied from a page.
func (r *scriptReader) checkPaste(statement *syntax.Stmt, call *syntax.CallExpr) error {
	if len(call.Args) == 0 {
		return nil
	}
	if option.MatchString(call.Args[0].Lit()) && len(r.statements) > 0 {
		return errors.New(`this line starts with an option; end the line before it with a \`)
	}
	if !slices.Contains(r.programs, call.Args[0].Lit()) {
		return nil
	}
	isEscapedSpace := func(word *syntax.Word) bool { return word.Lit() == `\ ` }
	isPlaceholder := func(redirect *syntax.Redirect) bool {
		return placeholder.MatchString(r.text[redirect.OpPos.Offset():])
	}
	afterAmpersand := r.text[min(statement.Semicolon.Offset()+1, uint(len(r.text))):]
	hasQuery := strings.Contains(r.text[call.Args[len(call.Args)-1].Pos().Offset():call.End().Offset()], "?")
	cutsURL := queryPair.MatchString(afterAmpersand) || hasQuery && queryName.MatchString(afterAmpersand)
	switch {
	case slices.ContainsFunc(call.Args, isEscapedSpace):
		return errors.New(`a space follows a \, so the command does not go on to the next line`)
	case slices.ContainsFunc(statement.Redirs, isPlaceholder):
		return errors.New("it has a placeholder in < and >; put a value there")
	case statement.Background && cutsURL:
		return errors.New("an & ends the command in the middle of its URL; put the URL in quotes")
	}
	return nil
}

var (
	option      = regexp.MustCompile(`^--?[A-Za-z]`)
	placeholder = regexp.MustCompile(`^<([^\s<>]+ )*[^\s<>]*[^\s<>\d]\d*>`)
	queryPair   = regexp.MustCompile(`^[\w\[\]%.-]+=`)
	queryName   = regexp.MustCompile(`^\w`)
)
