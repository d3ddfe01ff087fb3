package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// forwardedNames are the names of string parameters that say what a helper is to send.
var forwardedNames = strings.Fields("query sql stmt statement url uri dsn path endpoint key cmd command")

var (
	sqlStatement = regexp.MustCompile(`(?is)^\W*(select\s.*\sfrom|insert\s+into|update\s.*\sset|delete\s+from|with\s.*\sas)\s`)
	// sqlCondition is a part of a statement, as a query builder takes it.
	sqlCondition = regexp.MustCompile(`(?i)\w\)? ([<>=]+|i?like|in) \(?(\?|\$\d)`)
	attemptName  = regexp.MustCompile(`(?i:attempt|retr(y|ies)|backoff)|^tr(y|ies)$|Tries`)
	retryName    = regexp.MustCompile(`(?i)retr(y|ies)|backoff`)
)

// Syntax describes the code around a frame's line. It reports false if the file is not at hand.
func (f *Finder) Syntax(frame evidence.Frame) (evidence.Syntax, bool) {
	file := f.Find(frame.File, frame.Line, frame.Func)
	if file == nil {
		return evidence.Syntax{}, false
	}
	syntax := file.describe(frame.Line)
	absolute, _ := filepath.Abs(file.Path)
	root, _ := filepath.Abs(ModuleRoot(filepath.Dir(absolute)))
	if relative, err := filepath.Rel(root, absolute); err == nil {
		syntax.ModulePath = filepath.ToSlash(relative)
	}
	return syntax, true
}

func (f *File) lineOf(position token.Pos) int { return f.positions.PositionFor(position, false).Line }

func (f *File) spans(node ast.Node, line int) bool {
	return f.lineOf(node.Pos()) <= line && line <= f.lineOf(node.End())
}

func (f *File) describe(line int) evidence.Syntax {
	var syntax evidence.Syntax
	var function ast.Node // the innermost
	var declared string
	loop := func(head ast.Node, body *ast.BlockStmt) {
		if f.lineOf(head.Pos()) == line {
			syntax.LoopEnd = f.lineOf(body.End())
		}
		if f.lineOf(body.Pos()) < line {
			syntax.InLoop = true
			syntax.InRetryLoop = countsAttempts(head, body, declared)
		}
	}
	ast.Inspect(f.syntax, func(node ast.Node) bool {
		if node == nil || !f.spans(node, line) {
			return false
		}
		switch node := node.(type) {
		case *ast.FuncDecl:
			function, declared = node, node.Name.Name
			syntax.TakesAny = takesAny(node)
			syntax.Forwards = syntax.TakesAny || forwards(node)
			syntax.HasStatement = hasSQL(node)
		case *ast.FuncLit:
			// A literal that begins on the line is an argument of the call there.
			if f.lineOf(node.Pos()) < line {
				function = node
			}
		case *ast.ForStmt:
			loop(node, node.Body)
		case *ast.RangeStmt:
			loop(node, node.Body)
		}
		return true
	})
	if function != nil {
		syntax.LockLine = f.lastLine(function, line, takesLock)
		syntax.TransportLine = f.lastLine(function, line, f.leadsToTransport)
	}
	return syntax
}

// takesAny reports whether a function is generic, or has a parameter that may be of any type.
func takesAny(function *ast.FuncDecl) bool {
	return function.Type.TypeParams != nil ||
		slices.ContainsFunc(function.Type.Params.List, func(parameter *ast.Field) bool {
			switch kind := typeOf(parameter).(type) {
			case *ast.InterfaceType:
				return true
			case *ast.Ident:
				return kind.Name == "any"
			}
			return false
		})
}

// forwards reports whether a function takes a callback, or text to send such as a query.
func forwards(function *ast.FuncDecl) bool {
	return slices.ContainsFunc(function.Type.Params.List, func(parameter *ast.Field) bool {
		switch kind := typeOf(parameter).(type) {
		case *ast.FuncType:
			return true
		case *ast.Ident:
			return kind.Name == "string" && slices.ContainsFunc(parameter.Names, isForwardedName)
		}
		return false
	})
}

// typeOf returns a parameter's type, or that of each element of a variadic one.
func typeOf(parameter *ast.Field) ast.Expr {
	if variadic, ok := parameter.Type.(*ast.Ellipsis); ok {
		return variadic.Elt
	}
	return parameter.Type
}

func isForwardedName(name *ast.Ident) bool {
	return slices.Contains(forwardedNames, strings.ToLower(name.Name))
}

func hasSQL(function ast.Node) bool {
	for node := range ast.Preorder(function) {
		literal, ok := node.(*ast.BasicLit)
		if ok && (sqlStatement.MatchString(literal.Value) || sqlCondition.MatchString(literal.Value)) {
			return true
		}
	}
	return false
}

// lastLine returns the last line of a function, up to the one given, on which a matching node begins, or zero.
func (f *File) lastLine(function ast.Node, line int, match func(ast.Node) bool) int {
	last := 0
	for node := range ast.Preorder(function) {
		if at := f.lineOf(node.Pos()); at <= line && match(node) {
			last = max(last, at)
		}
	}
	return last
}

func takesLock(node ast.Node) bool {
	selector, ok := node.(*ast.SelectorExpr)
	return ok && (selector.Sel.Name == "Lock" || selector.Sel.Name == "RLock")
}

// buildsTransport matches a literal of http.Transport, and the cloning of one.
func buildsTransport(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.CompositeLit:
		return node.Type != nil && types.ExprString(node.Type) == "http.Transport"
	case *ast.CallExpr:
		return strings.HasSuffix(types.ExprString(node.Fun), "(*http.Transport).Clone")
	}
	return false
}

// leadsToTransport also matches the call of a function in the same file that builds one.
func (f *File) leadsToTransport(node ast.Node) bool {
	call, isCall := node.(*ast.CallExpr)
	if !isCall || buildsTransport(node) {
		return buildsTransport(node)
	}
	callee := types.ExprString(call.Fun)
	callee = callee[strings.LastIndexByte(callee, '.')+1:]
	for _, declaration := range f.syntax.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if ok && function.Name.Name == callee {
			return slices.ContainsFunc(slices.Collect(ast.Preorder(function)), buildsTransport)
		}
	}
	return false
}

// countsAttempts reports whether a loop's header, or the function that it is in, has a name such as maxRetries. A loop
// that takes the items of a collection does not, whatever they are called.
func countsAttempts(loop ast.Node, body *ast.BlockStmt, function string) bool {
	if over, ok := loop.(*ast.RangeStmt); ok && over.Value != nil {
		return false
	}
	for node := range ast.Preorder(loop) {
		name, ok := node.(*ast.Ident)
		if ok && name.Pos() < body.Pos() && attemptName.MatchString(name.Name) {
			return true
		}
	}
	return retryName.MatchString(function)
}
