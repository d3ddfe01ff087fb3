// Package source finds the files that a service's profiles name, and reads their syntax.
//
// A profile has paths from the machine that built the service. A Finder looks for the longest matching end of such a
// path in its roots. A file that does not have the named function at the named line is taken for another version, and
// is not used.
package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const maxFile = 8 << 20

// Finder looks for source files. The zero value tries a path as it is, and then
// in the module of the working directory.
type Finder struct {
	Roots []string // tried first
	// Calls, if not nil, lists what a function was seen to call, by line.
	Calls func(function string) map[int][]string
	read  map[string]*File
}

// File is a Go source file.
type File struct {
	Path  string
	Lines []string

	positions *token.FileSet
	syntax    *ast.File
	shiftedIn map[string]bool // by function
}

// Find returns the file that was built as path, or nil. A file counts only if
// it has that function at that line: showing another version would mislead.
func (f *Finder) Find(path string, line int, function string) *File {
	// The path comes from the service, so it may name anything.
	if !strings.HasSuffix(path, ".go") {
		return nil
	}
	for _, candidate := range f.candidates(path) {
		if file := f.open(candidate); file != nil && file.has(function, line) && !f.isShifted(file, function) {
			return file
		}
	}
	return nil
}

// isShifted remembers its answers, since a diagnosis asks about many lines of each function.
func (f *Finder) isShifted(file *File, function string) bool {
	if f.Calls == nil {
		return false
	}
	shifted, known := file.shiftedIn[function]
	if !known {
		shifted = file.shifted(f.Calls(function))
		file.shiftedIn[function] = shifted
	}
	return shifted
}

// candidates has the longest match first. A build may have been in another
// folder, or have trimmed its paths down to the module's name.
func (f *Finder) candidates(path string) (candidates []string) {
	parts := strings.Split(strings.ReplaceAll(path, `\`, "/"), "/")
	beneath := func(root string) {
		for i := range parts {
			if rest := filepath.Join(parts[i:]...); filepath.IsLocal(rest) {
				candidates = append(candidates, filepath.Join(root, rest))
			}
		}
	}
	for _, root := range f.Roots {
		beneath(root)
	}
	if filepath.IsAbs(path) {
		candidates = append(candidates, path)
	}
	beneath(ModuleRoot("."))
	return candidates
}

// ModuleRoot is the nearest folder at or above dir with a go.mod, or else dir.
func ModuleRoot(dir string) string {
	for at, _ := filepath.Abs(dir); ; at = filepath.Dir(at) {
		if _, err := os.Stat(filepath.Join(at, "go.mod")); err == nil {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}

func (f *Finder) open(path string) *File {
	if file, tried := f.read[path]; tried {
		return file
	}
	if f.read == nil {
		f.read = map[string]*File{}
	}
	f.read[path] = readFile(path)
	return f.read[path]
}

func readFile(path string) *File {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil
	}
	opened, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer opened.Close()
	text, err := io.ReadAll(io.LimitReader(opened, maxFile))
	file := &File{Path: path, positions: token.NewFileSet(), shiftedIn: map[string]bool{}}
	if err == nil {
		file.syntax, err = parser.ParseFile(file.positions, path, text, parser.SkipObjectResolution)
	}
	if err != nil {
		return nil
	}
	file.Lines = strings.Split(strings.ReplaceAll(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n", "\n"), "\n")
	return file
}

// has allows for closures and inlining, whose names hold the declared one among others.
func (f *File) has(function string, line int) bool {
	parts := strings.FieldsFunc(function[strings.LastIndexByte(strings.Split(function, "[")[0], '/')+1:],
		func(r rune) bool { return strings.ContainsRune(".[]()*-", r) })
	for _, declaration := range f.syntax.Decls {
		if !f.spans(declaration, line) {
			continue
		}
		if declared, isFunction := declaration.(*ast.FuncDecl); isFunction {
			return len(parts) > 0 && slices.Contains(parts[1:], declared.Name.Name)
		}
		return slices.Contains(parts, "init") || slices.Contains(parts, "glob") // a variable's function literal
	}
	return false
}

// shifted reports whether the calls are better found some lines away, as after
// an edit. Not every call names its callee, so only the comparison tells.
func (f *File) shifted(calls map[int][]string) bool {
	const furthest = 30
	found := func(shift int) (n int) {
		for line, callees := range calls {
			if at := line - 1 + shift; at >= 0 && at < len(f.Lines) &&
				slices.ContainsFunc(callees, func(callee string) bool { return names(f.Lines[at], callee) }) {
				n++
			}
		}
		return n
	}
	inPlace := found(0)
	for shift := -furthest; shift <= furthest; shift++ {
		if found(shift) > inPlace {
			return true
		}
	}
	return false
}

// names reports whether a line of code calls the function.
func names(code, function string) bool {
	name := function[strings.LastIndexByte(function, '.')+1:]
	switch {
	case function == "runtime.selectgo":
		return strings.Contains(code, "select")
	case strings.HasPrefix(function, "runtime.chan"):
		return strings.Contains(code, "<-") || strings.Contains(code, "range ")
	}
	// A deferred call is made at its function's end, and a declaration is no call.
	code = strings.TrimSpace(code)
	return strings.Contains(code, name+"(") && !strings.HasPrefix(code, "defer ") && !strings.HasPrefix(code, "func ")
}
