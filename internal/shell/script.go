package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxPasses bounds the passes of all the loops of a script together.
const maxPasses = 1000

// Variable is what the text of a script tells of one.
type Variable struct {
	Name string
	// Value is empty if only running the script would tell it.
	Value string
	// IsAssigned says that the script sets it, so that it does not come from the environment.
	IsAssigned bool
	// Computed counts the assignments so far whose values are not plain text, so that those can be told apart.
	Computed int
}

// Statement is a simple command of a script.
type Statement struct {
	Args []string // never empty
	Line int
	// Within is "loop", "condition" or "function" if only running the script would tell how often the command runs.
	Within string
	// AssignedTo is the variable whose assignment has the command in a $(...). Args then has the program alone.
	AssignedTo string
}

// SplitAll lists the commands of a script, including each one of a pipe. A for loop over plain words is unrolled.
// resolve returns the text that stands in for a variable. An error begins with the number of its line.
func SplitAll(text string, resolve func(Variable) string) ([]Statement, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, err
	}
	r := &scriptReader{resolve: resolve, variables: map[string]Variable{}, functions: map[string]*syntax.FuncDecl{}}
	r.readAll(file.Stmts, "")
	return r.statements, r.err
}

// scriptReader follows a script from its start, as far as that is possible without running anything.
type scriptReader struct {
	resolve    func(Variable) string
	variables  map[string]Variable
	functions  map[string]*syntax.FuncDecl
	statements []Statement
	passes     int
	err        error
}

func (r *scriptReader) fail(at syntax.Node, err error) {
	if r.err == nil {
		r.err = fmt.Errorf("%d: %w", at.Pos().Line(), err)
	}
}

func (r *scriptReader) readAll(statements []*syntax.Stmt, within string) {
	for _, statement := range statements {
		r.read(statement, within)
	}
}

// read takes a statement that is within a loop, a condition or a function, unless within is empty.
func (r *scriptReader) read(statement *syntax.Stmt, within string) {
	if r.err != nil {
		return
	}
	switch command := statement.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		r.readCall(command, within)
	case *syntax.DeclClause:
		r.assignAll(command.Args, within)
	case *syntax.Block:
		r.readAll(command.Stmts, within)
	case *syntax.BinaryCmd:
		r.read(command.X, within)
		// The command after && is taken to run, unless it follows a test.
		if command.Op == syntax.OrStmt || command.Op == syntax.AndStmt && hasTest(command.X) {
			within = "condition"
		}
		r.read(command.Y, within)
	case *syntax.TimeClause:
		if command.Stmt != nil {
			r.read(command.Stmt, within)
		}
	case *syntax.Subshell:
		r.readAll(command.Stmts, within)
		r.forgetAssigned(command)
	case *syntax.ForClause:
		if !r.unroll(command, within) {
			r.readUncertain(command, "loop")
		}
	case *syntax.WhileClause:
		r.readUncertain(command, "loop")
	case *syntax.FuncDecl:
		r.functions[command.Name.Value] = command
		r.readUncertain(command, "function")
	default:
		r.readUncertain(command, "condition")
	}
}

// readUncertain reads once the statements within a command that may run any number of times.
func (r *scriptReader) readUncertain(command syntax.Command, within string) {
	r.forgetAssigned(command)
	syntax.Walk(command, func(node syntax.Node) bool {
		statement, isStatement := node.(*syntax.Stmt)
		if isStatement {
			r.read(statement, within)
		}
		return !isStatement
	})
}

// unroll reads the body of a for loop once for each of its words. It reports false if those can't be known.
func (r *scriptReader) unroll(loop *syntax.ForClause, within string) bool {
	words, isOverWords := loop.Loop.(*syntax.WordIter)
	if !isOverWords || loop.Select || !words.InPos.IsValid() || leavesEarly(loop) {
		return false
	}
	values, isKnown := r.loopValues(words.Items)
	if !isKnown {
		return false
	}
	r.passes += len(values)
	if r.passes > maxPasses {
		r.fail(loop, fmt.Errorf("its loops have more than %d passes; put the values in a feed instead", maxPasses))
		return true
	}
	for _, value := range values {
		r.set(words.Name.Value, value)
		r.readAll(loop.Do, within)
	}
	return true
}

// loopValues reports false if the words have a command, a pattern for files, or a variable that is not known.
func (r *scriptReader) loopValues(words []*syntax.Word) ([]string, bool) {
	if !plainWords(&syntax.CallExpr{Args: words}) {
		return nil, false
	}
	known := expand.FuncEnviron(func(name string) string { return r.variables[name].Value })
	values, err := expand.Fields(&expand.Config{Env: known, NoUnset: true}, words...)
	isPattern := func(value string) bool { return strings.Contains(value, "*") }
	return values, err == nil && !slices.ContainsFunc(values, isPattern)
}

// leavesEarly reports whether a loop has a break or a continue.
func leavesEarly(loop syntax.Node) bool {
	for node := range syntax.Preorder(loop) {
		call, isCall := node.(*syntax.CallExpr)
		if isCall && slices.Contains([]string{"break", "continue"}, programOf(call)) {
			return true
		}
	}
	return false
}

// hasTest reports whether a statement has a command whose only job is to succeed or fail.
func hasTest(statement *syntax.Stmt) bool {
	for node := range syntax.Preorder(statement) {
		switch node := node.(type) {
		case *syntax.TestClause, *syntax.ArithmCmd:
			return true
		case *syntax.CallExpr:
			if slices.Contains([]string{"[", "test", "grep"}, programOf(node)) {
				return true
			}
		}
	}
	return false
}

// programOf is empty for an assignment, and for a program whose name is not plain text.
func programOf(call *syntax.CallExpr) string {
	if len(call.Args) == 0 {
		return ""
	}
	return call.Args[0].Lit()
}

func (r *scriptReader) readCall(call *syntax.CallExpr, within string) {
	if len(call.Args) == 0 {
		r.assignAll(call.Assigns, within)
		return
	}
	if !plainWords(call) {
		r.fail(call, errors.New("it has $(...) or the like, and no command is run here; put the value in a variable"))
		return
	}
	command, err := expandCall(call, r.environment(call))
	if err != nil {
		r.fail(call, err)
		return
	}
	r.statements = append(r.statements, Statement{Args: command.Args, Line: int(call.Pos().Line()), Within: within})
	r.forgetAssigned(&syntax.CallExpr{Args: call.Args})
	// One function may call any other.
	if r.functions[command.Args[0]] != nil {
		for _, function := range r.functions {
			r.forgetAssigned(function)
		}
	}
}

func (r *scriptReader) assignAll(assignments []*syntax.Assign, within string) {
	for _, assignment := range assignments {
		// A declaration such as "export NAME" leaves the value alone.
		if assignment.Name != nil && !assignment.Naked {
			r.assign(assignment, within)
		}
	}
}

func (r *scriptReader) assign(assignment *syntax.Assign, within string) {
	name := assignment.Name.Value
	isPlain := plainWords(&syntax.CallExpr{Assigns: []*syntax.Assign{assignment}})
	if isPlain && within == "" && !assignment.Append {
		// An error would be of a variable that is not set, and the environment has them all.
		value, _ := expand.Literal(&expand.Config{Env: r.environment(assignment)}, assignment.Value)
		r.set(name, value)
		return
	}
	r.forget(name)
	for node := range syntax.Preorder(assignment) {
		call, isCall := node.(*syntax.CallExpr)
		if isCall && programOf(call) != "" {
			line := int(call.Pos().Line())
			r.statements = append(r.statements, Statement{Args: []string{programOf(call)}, Line: line, AssignedTo: name})
		}
	}
}

func (r *scriptReader) set(name, value string) {
	r.variables[name] = Variable{Name: name, Value: value, IsAssigned: true, Computed: r.variables[name].Computed}
}

// forget notes that a variable has a new value, which only running the script would tell.
func (r *scriptReader) forget(name string) {
	r.variables[name] = Variable{Name: name, IsAssigned: true, Computed: r.variables[name].Computed + 1}
}

// assigningCommands are the built-in ones that may set the variables that their arguments name.
var assigningCommands = []string{"read", "unset", "getopts", "mapfile", "readarray", "printf"}

// forgetAssigned forgets every variable that a part of the script may change.
func (r *scriptReader) forgetAssigned(part syntax.Node) {
	for node := range syntax.Preorder(part) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil {
				r.forget(node.Name.Value)
			}
		case *syntax.WordIter:
			r.forget(node.Name.Value)
		case *syntax.ArithmCmd, *syntax.ArithmExp, *syntax.LetClause, *syntax.CStyleLoop:
			r.forgetNamed(node)
		case *syntax.CallExpr:
			if slices.Contains(assigningCommands, programOf(node)) {
				r.forgetNamed(node)
			}
		}
	}
}

// forgetNamed takes every bare word in a part of the script for the name of a variable that changes.
func (r *scriptReader) forgetNamed(part syntax.Node) {
	for node := range syntax.Preorder(part) {
		if word, isWord := node.(*syntax.Word); isWord {
			r.forget(word.Lit())
		}
	}
}

// environment resolves the variables of a part of the script. One that the script does not assign takes the default
// that the part gives it, as in ${PORT:-80}.
func (r *scriptReader) environment(part syntax.Node) expand.Environ {
	defaults := map[string]*syntax.Word{}
	for node := range syntax.Preorder(part) {
		if parameter, isParameter := node.(*syntax.ParamExp); isParameter && parameter.Exp != nil {
			defaults[parameter.Param.Value] = parameter.Exp.Word
		}
	}
	return expand.FuncEnviron(func(name string) string {
		if name == "IFS" {
			return ""
		}
		variable := r.variables[name]
		variable.Name = name
		if word := defaults[name]; word != nil && !variable.IsAssigned {
			variable.Value, _ = expand.Literal(&expand.Config{Env: r.environment(word)}, word)
		}
		return r.resolve(variable)
	})
}
