package shell

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Variable is what the text of a script tells of one.
type Variable struct {
	// Name is such as ARG_1 for an argument of the script.
	Name  string
	Value string
	// IsKnown is false if only running the script would tell the value.
	IsKnown bool
	// IsAssigned says that the script sets it, so that it does not come from the environment.
	IsAssigned bool
	// Version counts the assignments of values that are not known, so that those can be told apart.
	Version int

	items []string // the elements of an array
}

// variables is a script's, as they stand at one point of it.
type variables struct {
	resolve func(Variable) string
	named   map[string]Variable
	// arguments are the arguments of the function being read. They are nil outside a function, or if unknown.
	arguments []string
}

func newVariables(resolve func(Variable) string) *variables {
	return &variables{resolve: resolve, named: map[string]Variable{}}
}

func (v *variables) set(name, value string) {
	v.named[name] = Variable{Value: value, IsKnown: true, IsAssigned: true, Version: v.named[name].Version}
}

// forget notes that a variable has a new value, which only running the script would tell.
func (v *variables) forget(name string) {
	v.named[name] = Variable{IsAssigned: true, Version: v.named[name].Version + 1}
}

// snapshot returns a function that undoes all later changes.
func (v *variables) snapshot() (restore func()) {
	named, arguments := maps.Clone(v.named), v.arguments
	return func() { v.named, v.arguments = named, arguments }
}

func (v *variables) assign(assignment *syntax.Assign) {
	name := assignment.Name.Value
	before := v.named[name]
	appendsToUnknown := assignment.Append && !before.IsKnown
	if assignment.Index != nil || unreadable(assignment) != "" || appendsToUnknown {
		v.forget(name)
		return
	}
	if !assignment.Append {
		before = Variable{}
	}
	if assignment.Array != nil {
		v.assignArray(name, before.items, assignment.Array)
		return
	}
	value, err := expand.Literal(v.config(assignment), assignment.Value)
	if err != nil {
		v.forget(name)
		return
	}
	v.set(name, before.Value+value)
}

func (v *variables) assignArray(name string, before []string, array *syntax.ArrayExpr) {
	var words []*syntax.Word
	for _, element := range array.Elems {
		if element.Index != nil || element.Value == nil {
			v.forget(name)
			return
		}
		words = append(words, element.Value)
	}
	added, err := v.fields(words)
	if err != nil {
		v.forget(name)
		return
	}
	items := append(append([]string{}, before...), added...)
	v.named[name] = Variable{IsKnown: true, IsAssigned: true, items: items}
}

// assignDefaults does what a command's ${NAME:=VALUE} words do.
func (v *variables) assignDefaults(call *syntax.CallExpr) {
	for node := range syntax.Preorder(call) {
		parameter, isParameter := node.(*syntax.ParamExp)
		if !isParameter || parameter.Exp == nil || parameter.Param == nil || v.named[parameter.Param.Value].IsAssigned {
			continue
		}
		if op := parameter.Exp.Op; op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull {
			v.assign(&syntax.Assign{Name: parameter.Param, Value: parameter.Exp.Word})
		}
	}
}

// assigningCommands are the built-in ones that set the variables that their arguments name.
var assigningCommands = []string{"read", "unset", "getopts", "mapfile", "readarray"}

// forgetAssigned forgets every variable that a part of the script may change.
func (v *variables) forgetAssigned(part syntax.Node) {
	for node := range syntax.Preorder(part) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil {
				v.forget(node.Name.Value)
			}
		case *syntax.WordIter:
			v.forget(node.Name.Value)
		case *syntax.ArithmCmd, *syntax.ArithmExp, *syntax.LetClause, *syntax.CStyleLoop:
			v.forgetNamed(node)
		case *syntax.CallExpr:
			if len(node.Args) < 2 {
				continue
			}
			program := node.Args[0].Lit()
			if slices.Contains(assigningCommands, program) || program == "printf" && node.Args[1].Lit() == "-v" {
				v.forgetNamed(node)
			}
		}
	}
}

// forgetNamed takes every bare word in a part of the script for the name of a variable that changes.
func (v *variables) forgetNamed(part syntax.Node) {
	for node := range syntax.Preorder(part) {
		if word, isWord := node.(*syntax.Word); isWord {
			v.forget(word.Lit())
		}
	}
}

// enterFunction sets the arguments of a call, and the variables that are written before it. The function that it
// returns puts back those of the caller, and the variables that the body declares for itself.
func (v *variables) enterFunction(call *syntax.CallExpr, body *syntax.Stmt) (leave func()) {
	outerArguments, shadowed := v.arguments, map[string]Variable{}
	shadow := func(assignments []*syntax.Assign) {
		for _, assignment := range assignments {
			if assignment.Name != nil {
				shadowed[assignment.Name.Value] = v.named[assignment.Name.Value]
			}
		}
	}
	shadow(call.Assigns)
	for node := range syntax.Preorder(body) {
		declaration, isDeclaration := node.(*syntax.DeclClause)
		if isDeclaration && slices.Contains([]string{"local", "declare", "typeset"}, declaration.Variant.Value) {
			shadow(declaration.Args)
		}
	}
	v.arguments = v.argumentsOf(call.Args[1:])
	for _, assignment := range call.Assigns {
		v.assign(assignment)
	}
	return func() {
		v.arguments = outerArguments
		maps.Copy(v.named, shadowed)
	}
}

// argumentsOf has a variable of its own stand in for each word that can't be read.
func (v *variables) argumentsOf(words []*syntax.Word) []string {
	arguments := []string{}
	for _, word := range words {
		fields, err := v.fields([]*syntax.Word{word})
		if err != nil {
			unknown := Variable{
				Name:       fmt.Sprint("ARG_", len(arguments)+1),
				IsAssigned: true,
				Version:    int(word.Pos().Offset()),
			}
			fields = []string{v.resolve(unknown)}
		}
		arguments = append(arguments, fields...)
	}
	return arguments
}

// shift takes the words after that command's name.
func (v *variables) shift(words []*syntax.Word, isCertain bool) {
	count := 1
	if len(words) > 0 {
		count, _ = strconv.Atoi(words[0].Lit())
	}
	if !isCertain || count <= 0 || count > len(v.arguments) {
		v.arguments = nil
		return
	}
	v.arguments = v.arguments[count:]
}

// programOf is empty for a word that only running the script would tell.
func (v *variables) programOf(word *syntax.Word) string {
	fields, isKnown := v.knownFields([]*syntax.Word{word})
	if !isKnown || len(fields) == 0 {
		return ""
	}
	return ProgramName(fields[0])
}

// knownFields expands words, and reports false if any of their variables is not known.
func (v *variables) knownFields(words []*syntax.Word) (fields []string, isKnown bool) {
	isKnown = true
	strict := *v
	strict.resolve = func(variable Variable) string {
		isKnown = isKnown && variable.IsKnown
		return variable.Value
	}
	fields, err := strict.fields(words)
	return fields, isKnown && err == nil
}

// fields expands words as a shell does for a command.
func (v *variables) fields(words []*syntax.Word) ([]string, error) {
	all := &syntax.CallExpr{Args: words}
	if construct := unreadable(all); construct != "" {
		return nil, fmt.Errorf("it has %s, and the script is not run; put the value in a variable", construct)
	}
	// Each word has its own defaults.
	var fields []string
	for _, word := range words {
		more, err := expand.Fields(v.config(word), word)
		if err != nil {
			return nil, err
		}
		fields = append(fields, more...)
	}
	return fields, nil
}

// readableOperators are the ${...} operators that give the right result whatever stands in for an unknown value.
var readableOperators = []syntax.ParExpOperator{
	syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.ErrorUnset, syntax.ErrorUnsetOrNull,
	syntax.AssignUnset, syntax.AssignUnsetOrNull,
}

// unreadable names a construct in a part of a script whose value only running that would tell, or is empty.
func unreadable(part syntax.Node) string {
	for node := range syntax.Preorder(part) {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return "$(...) or the like"
		case *syntax.ArithmExp:
			return "arithmetic"
		case *syntax.ParamExp:
			changesValue := node.Exp != nil && !slices.Contains(readableOperators, node.Exp.Op)
			hasOperator := node.Slice != nil || node.Repl != nil || node.Excl || node.Length
			if node.Param == nil || hasOperator || changesValue {
				return "a ${...} that changes its value"
			}
			if strings.Contains("$?#!-", node.Param.Value) {
				return "$" + node.Param.Value
			}
		}
	}
	return ""
}

// config resolves the variables of a part of the script.
func (v *variables) config(part syntax.Node) *expand.Config {
	e := environment{variables: v, defaults: map[string]*syntax.Word{}}
	for node := range syntax.Preorder(part) {
		parameter, isParameter := node.(*syntax.ParamExp)
		if !isParameter || parameter.Exp == nil || parameter.Exp.Word == nil {
			continue
		}
		if op := parameter.Exp.Op; op == syntax.DefaultUnset || op == syntax.DefaultUnsetOrNull {
			e.defaults[parameter.Param.Value] = parameter.Exp.Word
		}
	}
	return &expand.Config{Env: e, NoUnset: true}
}

// environment implements expand.Environ. A variable that the script does not assign takes its default, if it is
// written with one, as in ${PORT:-80}.
type environment struct {
	*variables
	defaults map[string]*syntax.Word
}

func (environment) Each(func(string, expand.Variable) bool) {}

func (e environment) Get(name string) expand.Variable {
	variable := e.named[name]
	variable.Name = name
	position, _ := strconv.Atoi(name)
	isAllArguments := name == "@" || name == "*"
	switch {
	case name == "IFS" && !variable.IsKnown:
		return expand.Variable{}
	case name == "PWD" && !variable.IsAssigned:
		return text(".")
	case variable.items != nil:
		return expand.Variable{Set: true, Kind: expand.Indexed, List: variable.items}
	case isAllArguments && e.arguments != nil:
		return expand.Variable{Set: true, Kind: expand.Indexed, List: e.arguments}
	case isAllArguments:
		variable.Name = "ARGS"
	case position > 0 && position <= len(e.arguments):
		return text(e.arguments[position-1])
	case position > 0 && e.arguments != nil:
		return text("")
	case position > 0:
		variable.Name = "ARG_" + name
	}
	if word := e.defaults[name]; word != nil && !variable.IsAssigned {
		value, err := expand.Literal(e.config(word), word)
		variable.Value, variable.IsKnown = value, err == nil
	}
	// The expansion of ~ asks for "HOME user".
	if strings.Contains(name, " ") {
		return expand.Variable{}
	}
	return text(e.resolve(variable))
}

func text(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}
