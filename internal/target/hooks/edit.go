package hooks

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// edit adds a field to a struct, or statements to a function. It may use the names that are in scope there;
// if a version of Go has other names, the build fails and is repeated without hooks.
type edit struct {
	in    string // "Type", "Function" or "Type.Method"
	field string

	// code goes at the start of the function, or before or after each statement that makes the named call.
	// Its lines are joined into one. "$0" is the function's first result, which must have no name.
	code          string
	before, after string

	optional bool // whether it may find no place
}

// insertion is text to put at a position of a file.
type insertion struct {
	at   token.Pos
	text string
}

// patchFile makes the edits that belong in a file, and marks them in applied. It returns nil if there are none.
func patchFile(path string, text []byte, edits []edit, applied []bool) ([]byte, error) {
	if !slices.ContainsFunc(edits, func(e edit) bool { return e.mayBeIn(text) }) {
		return nil, nil
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	var insertions []insertion
	for i, e := range edits {
		found := e.insertions(file)
		applied[i] = applied[i] || len(found) > 0
		insertions = append(insertions, found...)
	}
	if len(insertions) == 0 {
		return nil, nil
	}
	if slices.ContainsFunc(insertions, func(in insertion) bool { return strings.Contains(in.text, "brunthook.") }) {
		insertions = append(insertions, insertion{file.Name.End(), fmt.Sprintf("; import %q", ImportPath)})
	}
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.at, b.at) })
	var patched []byte
	copied := 0
	for _, in := range insertions {
		offset := positions.File(in.at).Offset(in.at)
		patched = append(patched, text[copied:offset]...)
		patched = append(patched, in.text...)
		copied = offset
	}
	return append(patched, text[copied:]...), nil
}

// mayBeIn saves parsing most files.
func (e edit) mayBeIn(text []byte) bool {
	declaration := "func " + e.in + "("
	if receiver, method, isMethod := strings.Cut(e.in, "."); isMethod {
		declaration = receiver + ") " + method + "("
	} else if e.field != "" {
		declaration = "type " + e.in + " struct"
	}
	return bytes.Contains(text, []byte(declaration))
}

func (e edit) insertions(file *ast.File) []insertion {
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			if e.field == "" && d.Body != nil && qualifiedName(d) == e.in {
				return e.inFunction(d)
			}
		case *ast.GenDecl:
			if fields := structFields(d, e.in); e.field != "" && fields != nil {
				// At the end, where it doesn't move fields that must be aligned.
				return []insertion{{fields.Closing, e.field}}
			}
		}
	}
	return nil
}

func structFields(d *ast.GenDecl, name string) *ast.FieldList {
	for _, spec := range d.Specs {
		if t, ok := spec.(*ast.TypeSpec); ok && t.Name.Name == name {
			if s, ok := t.Type.(*ast.StructType); ok {
				return s.Fields
			}
		}
	}
	return nil
}

func qualifiedName(f *ast.FuncDecl) string {
	if f.Recv == nil || len(f.Recv.List) == 0 {
		return f.Name.Name
	}
	return strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*") + "." + f.Name.Name
}

func (e edit) inFunction(f *ast.FuncDecl) []insertion {
	const resultName = "bruntResult"
	code := strings.ReplaceAll(joinLines(e.code), "$0", resultName)
	var insertions []insertion
	if e.before == "" && e.after == "" {
		insertions = append(insertions, insertion{f.Body.Lbrace + 1, code + ";"})
	}
	for _, statement := range statementsCalling(f.Body, e.before) {
		insertions = append(insertions, insertion{statement.Pos(), code + "; "})
	}
	for _, statement := range statementsCalling(f.Body, e.after) {
		insertions = append(insertions, insertion{statement.End(), "; " + code})
	}
	if !strings.Contains(e.code, "$0") || len(insertions) == 0 {
		return insertions
	}
	naming := nameResults(f.Type.Results, resultName)
	if naming == nil {
		return nil
	}
	return append(insertions, naming...)
}

// nameResults gives the first result a name, and the others blank ones. It returns nil if they have names.
func nameResults(results *ast.FieldList, first string) []insertion {
	if results.NumFields() == 0 || results.List[0].Names != nil {
		return nil
	}
	if !results.Opening.IsValid() {
		return []insertion{{results.Pos(), "(" + first + " "}, {results.End(), ")"}}
	}
	insertions := []insertion{{results.List[0].Pos(), first + " "}}
	for _, result := range results.List[1:] {
		insertions = append(insertions, insertion{result.Pos(), "_ "})
	}
	return insertions
}

// statementsCalling returns the statements in body that are a call of the function, assign its results, or
// start it as a goroutine.
func statementsCalling(body *ast.BlockStmt, function string) []ast.Stmt {
	var statements []ast.Stmt
	ast.Inspect(body, func(node ast.Node) bool {
		block, ok := node.(*ast.BlockStmt)
		if !ok {
			return true
		}
		for _, statement := range block.List {
			var value ast.Expr
			switch s := statement.(type) {
			case *ast.ExprStmt:
				value = s.X
			case *ast.AssignStmt:
				value = s.Rhs[0]
			case *ast.GoStmt:
				value = s.Call
			}
			if call, ok := value.(*ast.CallExpr); ok && types.ExprString(call.Fun) == function {
				statements = append(statements, statement)
			}
		}
		return true
	})
	return statements
}

// joinLines puts statements on one line, so that the lines after them keep their numbers.
func joinLines(code string) string {
	var joined strings.Builder
	for line := range strings.Lines(strings.TrimSpace(code)) {
		line = strings.TrimSpace(line)
		joined.WriteString(line)
		if !strings.HasSuffix(line, "{") {
			joined.WriteString(";")
		}
	}
	return strings.TrimSuffix(joined.String(), ";")
}
