package hooks

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/target/hooks/brunthook"
)

// maxPatterns bounds the vocabulary. Registered routes are the last to be left out.
const maxPatterns = 20000

// FindPatterns returns the routes that packages register, and their other strings that look like paths, in a
// fixed order. It reads syntax alone, so it works with any router, and may find too much. It skips files that
// can't be parsed, which the compiler will report.
func FindPatterns(packages []Package) []brunthook.Pattern {
	var files []*ast.File
	positions := token.NewFileSet()
	for _, p := range packages {
		for _, path := range p.paths() {
			file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
			if err == nil {
				files = append(files, file)
			}
		}
	}
	return patternsIn(files)
}

func patternsIn(files []*ast.File) []brunthook.Pattern {
	constants := findConstants(files)
	graph := newRouterGraph(constants)
	others := map[brunthook.Pattern]bool{}
	for _, file := range files {
		graph.addFile(file)
		constants.eachString(file, func(text string) {
			if path, ok := urlPath(text); ok {
				others[brunthook.Pattern{Path: path}] = true
			}
		})
	}
	patterns := slices.Concat(sorted(graph.patterns()), sorted(others))
	return patterns[:min(len(patterns), maxPatterns)]
}

func sorted(patterns map[brunthook.Pattern]bool) []brunthook.Pattern {
	return slices.SortedFunc(maps.Keys(patterns), func(a, b brunthook.Pattern) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Method, b.Method))
	})
}

// constants maps "package.Name" to the value of a constant, or the first value of a package's variable.
type constants map[string]ast.Expr

func findConstants(files []*ast.File) constants {
	c := constants{}
	for _, file := range files {
		ast.Inspect(file, func(node ast.Node) bool {
			d, ok := node.(*ast.GenDecl)
			if !ok || d.Tok != token.CONST && !slices.Contains(file.Decls, ast.Decl(d)) {
				return true
			}
			for _, spec := range d.Specs {
				if v, ok := spec.(*ast.ValueSpec); ok && len(v.Names) == len(v.Values) {
					for i, name := range v.Names {
						c[file.Name.Name+"."+name.Name] = v.Values[i]
					}
				}
			}
			return false
		})
	}
	return c
}

// text evaluates a string in a package, with unknownText for each part that is not constant.
func (c constants) text(pkg string, e ast.Expr) string {
	budget := 200 // names may refer to each other without end
	var evaluate func(pkg string, e ast.Expr) string
	evaluate = func(pkg string, e ast.Expr) string {
		budget--
		if budget < 0 {
			return unknownText
		}
		switch e := ast.Unparen(e).(type) {
		case *ast.BasicLit:
			if text, err := strconv.Unquote(e.Value); err == nil && e.Kind == token.STRING {
				return text
			}
		case *ast.Ident:
			return evaluate(pkg, c[pkg+"."+e.Name])
		case *ast.SelectorExpr:
			if other, ok := e.X.(*ast.Ident); ok {
				return evaluate(other.Name, c[other.Name+"."+e.Sel.Name])
			}
		case *ast.BinaryExpr:
			if e.Op == token.ADD {
				return evaluate(pkg, e.X) + evaluate(pkg, e.Y)
			}
		case *ast.CallExpr:
			if calledName(e) == "Sprintf" && len(e.Args) > 0 {
				return evaluate(pkg, e.Args[0])
			}
			if joinsPaths(e) {
				parts := []string{""}
				for _, argument := range e.Args {
					parts = append(parts, evaluate(pkg, argument))
				}
				return strings.TrimPrefix(strings.Join(parts, "/"), "/"+unknownText)
			}
		}
		return unknownText
	}
	return evaluate(pkg, e)
}

// eachString visits the literals, concatenations and joined paths of a file, but not their parts.
func (c constants) eachString(file *ast.File, visit func(text string)) {
	ast.Inspect(file, func(node ast.Node) bool {
		isString := false
		switch n := node.(type) {
		case *ast.ImportSpec, *ast.StructType:
			return false
		case *ast.BasicLit:
			isString = n.Kind == token.STRING
		case *ast.BinaryExpr:
			isString = n.Op == token.ADD
		case *ast.CallExpr:
			isString = joinsPaths(n)
		}
		if isString {
			visit(c.text(file.Name.Name, node.(ast.Expr)))
		}
		return !isString
	})
}

func joinsPaths(call *ast.CallExpr) bool {
	selector, ok := call.Fun.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	pkg, _ := selector.X.(*ast.Ident)
	inPathPackage := pkg != nil && pkg.Name == "path"
	return selector.Sel.Name == "JoinPath" || selector.Sel.Name == "Join" && inPathPackage
}

// calledName is the name of the function or method, without its package or receiver.
func calledName(call *ast.CallExpr) string {
	switch f := call.Fun.(type) {
	case *ast.Ident:
		return f.Name
	case *ast.SelectorExpr:
		return f.Sel.Name
	}
	return ""
}
