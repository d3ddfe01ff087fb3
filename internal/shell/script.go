package shell

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxPasses bounds the passes of a script's loops and the calls of its functions, all together.
	maxPasses = 1000
	// maxDepth bounds how deeply functions call each other.
	maxDepth = 20
)

// Certainty is what the text of a script tells of how often a command runs.
type Certainty int

const (
	// Once is a command that runs whenever the script gets that far.
	Once Certainty = iota
	// Repeated is one in a loop whose passes can't be counted.
	Repeated
	// Doubtful is one that depends on a condition, or that another program runs, as xargs does. Its arguments are not
	// read.
	Doubtful
)

// Statement is one run of a program that a script's reader asked for.
type Statement struct {
	Program string
	Args    []string
	Line    int
	Runs    Certainty
	// AssignedTo is the variable that gets the command's output, if any does.
	AssignedTo string
	// Written has the files that the script may have written by then. HasMoved says that it may be in another folder.
	Written  []string
	HasMoved bool
}

// ReadScript lists the runs of some programs in a script, in their order. It follows functions, and for loops over
// plain words. resolve returns the text that stands in for a variable. An error begins with the number of its line.
func ReadScript(text string, programs []string, resolve func(Variable) string) ([]Statement, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, err
	}
	r := &scriptReader{
		text: text, programs: programs, variables: newVariables(resolve),
		functions: map[string]*syntax.Stmt{}, understood: map[syntax.Node]bool{},
		ownFolderNames: map[string]ownPath{}, commandNames: map[string]bool{},
		mention: regexp.MustCompile(`(^|[\s/=;|&(])(` + strings.Join(programs, "|") + `)(\s|$)`),
	}
	r.readAll(file.Stmts, Once)
	r.noteUnread(file)
	return r.statements, r.err
}

// ProgramName leaves out a program's folder, and any .exe.
func ProgramName(word string) string {
	return strings.TrimSuffix(path.Base(strings.ReplaceAll(word, `\`, "/")), ".exe")
}

// scriptReader follows a script from its start, as far as that is possible without running anything.
type scriptReader struct {
	text       string
	programs   []string
	variables  *variables
	functions  map[string]*syntax.Stmt
	statements []Statement
	// understood has the parts of the script in which a program's name has been accounted for.
	understood map[syntax.Node]bool
	// mention matches text that names one of the programs.
	mention *regexp.Regexp
	// commandNames has the variables that may hold such text, and "@" while a function's arguments may.
	commandNames map[string]bool
	// feedsShell says that what is being read is piped to a shell.
	feedsShell bool
	written    []string
	// hadMoved is hasMoved before the last move.
	hasMoved, hadMoved bool
	// ownFolderNames has the variables that hold the script's own folder.
	ownFolderNames map[string]ownPath

	assigning     string // the variable whose value is being read
	passes, depth int
	// leaving is "exit" or "return" while the statements that follow one are being passed over.
	leaving string
	// mayHaveLeft is the same for one that depends on a condition. The statements that follow it are doubtful.
	mayHaveLeft string
	err         error
}

func (r *scriptReader) fail(at syntax.Node, err error) {
	if r.err == nil {
		r.err = fmt.Errorf("%d: %w", at.Pos().Line(), err)
	}
}

// source is a part of the script as it is written.
func (r *scriptReader) source(part syntax.Node) string {
	return r.text[part.Pos().Offset():part.End().Offset()]
}

func (r *scriptReader) readAll(statements []*syntax.Stmt, runs Certainty) {
	for _, statement := range statements {
		r.read(statement, runs)
	}
}

func (r *scriptReader) read(statement *syntax.Stmt, runs Certainty) {
	if r.err != nil || r.leaving != "" {
		return
	}
	if r.mayHaveLeft != "" {
		runs = Doubtful
	}
	for _, redirect := range statement.Redirs {
		r.readWithin(redirect, runs)
	}
	defer r.noteWritten(statement)
	switch command := statement.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		if err := r.checkPaste(statement, command); err != nil {
			r.fail(command, err)
		}
		r.readCall(command, runs)
	case *syntax.DeclClause:
		r.declare(command, runs)
	case *syntax.FuncDecl:
		r.understood[command.Name] = true
		r.functions[command.Name.Value] = command.Body
	case *syntax.Block, *syntax.TimeClause:
		r.readWithin(command, runs)
	case *syntax.Subshell:
		r.readSubshell(command.Stmts, runs)
	case *syntax.BinaryCmd:
		r.readPair(command, runs)
	case *syntax.IfClause:
		r.readAll(command.Cond, runs)
		r.readBranch(command.Then, slices.ContainsFunc(command.Cond, mentionsHelp))
		if command.Else != nil {
			r.readWithin(command.Else, Doubtful)
		}
	case *syntax.CaseClause:
		r.variables.forgetAssigned(command)
		r.readWithin(command.Word, runs)
		for _, item := range command.Items {
			r.readBranch(item.Stmts, slices.ContainsFunc(item.Patterns, mentionsHelp))
		}
	case *syntax.ForClause:
		if words, isOverWords := command.Loop.(*syntax.WordIter); isOverWords && r.usesCommand(words) {
			r.commandNames[words.Name.Value] = true
		}
		if !r.unroll(command, runs) {
			r.readLoop(command, runs)
		}
	case *syntax.WhileClause:
		r.readLoop(command, runs)
	default:
		r.variables.forgetAssigned(command)
		r.readWithin(command, Doubtful)
	}
}

// readBranch reads statements that depend on a condition. A script is taken to be run without --help, so an exit in the
// branch for that casts no doubt on the rest.
func (r *scriptReader) readBranch(statements []*syntax.Stmt, isForHelp bool) {
	mayHaveLeft := r.mayHaveLeft
	r.readAll(statements, Doubtful)
	if isForHelp {
		r.mayHaveLeft = mayHaveLeft
	}
}

// mentionsHelp reports whether a condition or a pattern has -h or --help, and no != or !.
func mentionsHelp[N syntax.Node](condition N) bool {
	var written strings.Builder
	syntax.NewPrinter().Print(&written, condition)
	return helpOption.MatchString(written.String()) && !strings.Contains(written.String(), "!")
}

var helpOption = regexp.MustCompile(`--help\b|(^|= *)["']?-h\b`)

// readWithin reads the outermost statements within a node.
func (r *scriptReader) readWithin(outer syntax.Node, runs Certainty) {
	syntax.Walk(outer, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			r.read(node, runs)
		case *syntax.CmdSubst:
			r.readSubshell(node.Stmts, runs)
		default:
			return true
		}
		return false
	})
}

// readSubshell reads statements whose assignments, and whose exit, have no effect afterwards.
func (r *scriptReader) readSubshell(statements []*syntax.Stmt, runs Certainty) {
	restore := r.variables.snapshot()
	leaving := r.leaving
	mayHaveLeft := r.mayHaveLeft
	hasMoved := r.hasMoved
	r.readAll(statements, runs)
	restore()
	r.leaving, r.mayHaveLeft, r.hasMoved = leaving, mayHaveLeft, hasMoved
}

func (r *scriptReader) readPair(pair *syntax.BinaryCmd, runs Certainty) {
	if pair.Op == syntax.Pipe || pair.Op == syntax.PipeAll {
		outer := r.feedsShell
		r.feedsShell = outer || calls(pair.Y, shells...)
		r.readSubshell([]*syntax.Stmt{pair.X}, runs)
		r.feedsShell = outer
		r.readSubshell([]*syntax.Stmt{pair.Y}, runs)
		return
	}
	r.read(pair.X, runs)
	// After ||, an exit with no status reports the failure.
	if call, isCall := pair.Y.Cmd.(*syntax.CallExpr); isCall && pair.Op == syntax.OrStmt {
		if len(call.Args) == 1 && call.Args[0].Lit() == "exit" {
			return
		}
	}
	if pair.Op == syntax.OrStmt || !r.isMeantToSucceed(pair.X) {
		runs = Doubtful
	}
	r.readConditional(pair, runs)
}

func (r *scriptReader) readConditional(pair *syntax.BinaryCmd, runs Certainty) {
	if pair.Op == syntax.AndStmt && runs == Doubtful {
		r.readBranch([]*syntax.Stmt{pair.Y}, mentionsHelp(pair.X))
	} else {
		r.read(pair.Y, runs)
	}
}

// readLoop reads the body once.
func (r *scriptReader) readLoop(loop syntax.Command, runs Certainty) {
	r.variables.forgetAssigned(loop)
	r.readWithin(loop, max(runs, Repeated))
	r.variables.forgetAssigned(loop)
}

// unroll reads the body of a for loop once for each of its words. It reports false if those can't be known.
func (r *scriptReader) unroll(loop *syntax.ForClause, runs Certainty) bool {
	words, isOverWords := loop.Loop.(*syntax.WordIter)
	if !isOverWords || loop.Select || !words.InPos.IsValid() || calls(loop, "break", "continue") {
		return false
	}
	_, isKnown := r.variables.knownFields(words.Items)
	// Some of those known values may be secrets, for which something else stands in.
	values, _ := r.variables.fields(words.Items)
	isPattern := func(value string) bool { return strings.Contains(value, "*") }
	if !isKnown || slices.ContainsFunc(values, isPattern) {
		return false
	}
	for _, value := range values {
		if !r.countPass(loop) {
			break
		}
		r.variables.set(words.Name.Value, value)
		r.readAll(loop.Do, runs)
	}
	return true
}

// countPass reports whether the script is still within its limits.
func (r *scriptReader) countPass(at syntax.Node) bool {
	r.passes++
	if r.passes > maxPasses {
		r.fail(at,
			fmt.Errorf("its loops and functions run more than %d times; put the values in a feed instead", maxPasses))
	}
	if r.depth > maxDepth {
		r.fail(at, errors.New("its functions call each other without end"))
	}
	return r.err == nil
}

// calls reports whether a part of a script has a command with one of the names.
func calls(part syntax.Node, names ...string) bool {
	for node := range syntax.Preorder(part) {
		call, isCall := node.(*syntax.CallExpr)
		if isCall && len(call.Args) > 0 && slices.Contains(names, call.Args[0].Lit()) {
			return true
		}
	}
	return false
}

// isMeantToSucceed reports whether a statement only does work, so that an && after it is no condition.
func (r *scriptReader) isMeantToSucceed(statement *syntax.Stmt) bool {
	for node := range syntax.Preorder(statement) {
		switch node := node.(type) {
		case *syntax.TestClause, *syntax.ArithmCmd:
			return false
		case *syntax.Stmt:
			if node.Negated {
				return false
			}
		case *syntax.CallExpr:
			if len(node.Args) > 0 && !slices.Contains(slices.Concat(r.programs, workers), node.Args[0].Lit()) {
				return false
			}
		}
	}
	return true
}

var (
	// workers are the programs that scripts chain with &&, and don't use as tests.
	workers = []string{"cd", "echo", "printf", "sleep", "mkdir", "cat", "tee", "jq"}
	// wrappers run the rest of their words once, as they are.
	wrappers = []string{"command", "env", "exec", "nice", "nohup", "sudo", "time", "timeout"}
	// shells run the text that they are given.
	shells = []string{"sh", "bash", "zsh", "dash", "ksh"}
	// nonRunners may have a program's name among their words, and do not run it.
	nonRunners = []string{
		"echo", "printf", "which", "type", "hash", "man", "apt", "apt-get", "apk", "brew", "dnf", "yum",
	}
)

func (r *scriptReader) readCall(call *syntax.CallExpr, runs Certainty) {
	if len(call.Args) == 0 {
		r.assignAll(call.Assigns, runs)
		return
	}
	r.readWithin(call, runs)
	r.variables.assignDefaults(call)
	name := r.variables.programOf(call.Args[0])
	switch body := r.functions[name]; {
	case body != nil:
		r.callFunction(call, body, runs)
	case name == "exit" || name == "return":
		r.leave(name, call.Args[1:], runs)
	case name == "eval", name == "" && (r.usesCommand(call.Args[0]) || r.namesProgram(call.Args[0])):
		r.addStatement(call.Args, Doubtful)
	case name == "shift":
		r.variables.shift(call.Args[1:], runs == Once)
	case slices.Contains(r.programs, name):
		r.addStatement(call.Args, runs)
	case name == "cd" || name == "pushd" || name == "popd":
		r.noteMove(name, call.Args[1:], runs)
	case r.feedsShell && (name == "echo" || name == "printf"):
		r.noteHandedOn(name, call.Args[1:])
	case slices.Contains(assigningCommands, name) || name == "printf":
		r.variables.forgetAssigned(call)
		r.noteMayHoldCommand(call.Args[1:])
	case slices.Contains(nonRunners, name), name == "command" && len(call.Args) > 1 && call.Args[1].Lit() == "-v":
		r.understandText(call)
	default:
		r.readWrapped(name, call.Args[1:], runs)
	}
}

// namesProgram reports whether a word is such as $CURL.
func (r *scriptReader) namesProgram(word *syntax.Word) bool {
	written := strings.ToLower(r.source(word))
	return slices.ContainsFunc(r.programs, func(program string) bool { return strings.Contains(written, program) })
}

// leave takes an exit or a return. One that may not run, and that reports a failure, is taken not to.
func (r *scriptReader) leave(command string, status []*syntax.Word, runs Certainty) {
	reportsFailure := len(status) > 0 && status[0].Lit() != "0"
	switch {
	case runs == Once:
		r.leaving = command
	case !reportsFailure && r.mayHaveLeft != "exit":
		r.mayHaveLeft = command
	}
}

// readWrapped looks among the words of some other program for a command that it may run.
func (r *scriptReader) readWrapped(wrapper string, words []*syntax.Word, runs Certainty) {
	if !slices.Contains(wrappers, wrapper) {
		runs = Doubtful
	}
	for i, word := range words {
		name := r.variables.programOf(word)
		switch body := r.functions[name]; {
		case body != nil && wrapper != "command":
			r.callFunction(&syntax.CallExpr{Args: words[i:]}, body, runs)
		case slices.Contains(r.programs, name) && i < len(words)-1:
			r.addStatement(words[i:], runs)
		default:
			continue
		}
		return
	}
	r.noteHandedOn(wrapper, words)
}

func (r *scriptReader) addStatement(words []*syntax.Word, runs Certainty) {
	for _, word := range words {
		r.understood[word] = true
	}
	statement := Statement{
		Program: r.variables.programOf(words[0]), Line: int(words[0].Pos().Line()), Runs: runs, AssignedTo: r.assigning,
		Written: slices.Clip(r.written), HasMoved: r.hasMoved,
	}
	if runs != Doubtful {
		fields, err := r.variables.fields(words)
		if err != nil {
			r.fail(words[0], err)
			return
		}
		statement.Args = fields[1:]
	}
	r.statements = append(r.statements, statement)
}

func (r *scriptReader) callFunction(call *syntax.CallExpr, body *syntax.Stmt, runs Certainty) {
	if !r.countPass(call) {
		return
	}
	outerHasCommand := r.commandNames[anyArgument]
	r.commandNames[anyArgument] = r.understandText(call) || r.usesCommand(call)
	defer func() { r.commandNames[anyArgument] = outerHasCommand }()
	mayHaveLeft := r.mayHaveLeft
	leave := r.variables.enterFunction(call, body)
	r.depth++
	r.read(body, runs)
	r.depth--
	leave()
	if r.leaving == "return" {
		r.leaving = ""
	}
	if r.mayHaveLeft == "return" {
		r.mayHaveLeft = mayHaveLeft
	}
}

func (r *scriptReader) declare(declaration *syntax.DeclClause, runs Certainty) {
	r.assignAll(declaration.Args, runs)
	var isNumeric bool
	for _, assignment := range declaration.Args {
		switch {
		case assignment.Name == nil:
			isNumeric = isNumeric || strings.Contains(assignment.Value.Lit(), "i")
		case isNumeric:
			r.variables.forget(assignment.Name.Value)
		case assignment.Naked && declaration.Variant.Value == "local":
			r.variables.set(assignment.Name.Value, "")
		}
	}
}

func (r *scriptReader) assignAll(assignments []*syntax.Assign, runs Certainty) {
	for _, assignment := range assignments {
		// A declaration such as "export NAME" leaves the value alone.
		if assignment.Name == nil || assignment.Naked {
			continue
		}
		name := assignment.Name.Value
		namesProgram := unreadable(assignment) == "" && r.understandText(assignment)
		if namesProgram || r.usesCommand(assignment) {
			r.commandNames[name] = true
		}
		if assignment.Value != nil {
			r.ownFolderNames[name] = r.pathToOwnFolder(r.source(assignment.Value))
		}
		outer := r.assigning
		r.assigning = assignment.Name.Value
		r.readWithin(assignment, runs)
		r.assigning = outer
		if runs == Doubtful {
			r.variables.forget(assignment.Name.Value)
		} else {
			r.variables.assign(assignment)
		}
	}
}
