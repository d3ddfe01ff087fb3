package target

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestEscapes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module app\n\ngo 1.21\n"), 0o600)
	os.WriteFile(filepath.Join(dir, "main.go"), []byte(`package main

var kept *[8]int

func main() {
	large := make([]byte, 1<<20)
	small := new([8]int)
	kept = small
	println(len(large))
}
`), 0o600)
	for line, want := range map[int][]Escape{
		6: {{"make([]byte, 1048576)", "too large for stack", ""}},
		7: {{"new([8]int)", "assign", "main.go:8"}},
		9: nil,
	} {
		if got, err := Escapes(t.Context(), filepath.Join(dir, "main.go"), line); err != nil || !slices.Equal(got, want) {
			t.Errorf("line %d: %+v, %v", line, got, err)
		}
	}
}

func FuzzEscapes(f *testing.F) {
	f.Add("./a.go:7:2: x escapes to heap in f:\n./a.go:7:2:     from y = x (assign) at ./a.go:8:1\n")
	f.Fuzz(func(t *testing.T, report string) {
		if escapes := parseEscapes(report, "a.go", 7); len(escapes) > 3 ||
			slices.ContainsFunc(escapes, func(e Escape) bool { return e.Value == "" }) {
			t.Fatalf("%+v", escapes)
		}
	})
}
