package source

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/brunt-dev/brunt/internal/evidence"
)

const layered = `package store

func List() {
	mu.Lock()
	for rows.Next() {
		group.Go(func() {
			load()
		})
	}
	mu.Unlock()
}

func All[T any]() { db.Select() }

func Exec(query string) { db.Exec(query) }

func Search(query string) { db.Where("title ILIKE ?", query) }

func Find(id int) { db.Get(id) }

func Send(entries []Entry) {
	client := newClient()
	for attempt := range 3 {
		client.Do()
	}
	for i := range entries {
		client.Do()
	}
}

func newClient() *http.Client { return &http.Client{Transport: &http.Transport{}} }
`

func TestSyntax(t *testing.T) {
	root := t.TempDir()
	os.MkdirAll(filepath.Join(root, "store"), 0o700)
	os.WriteFile(filepath.Join(root, "go.mod"), []byte("module a.io/shop\n"), 0o600)
	os.WriteFile(filepath.Join(root, "store/models.go"), []byte(layered), 0o600)
	finder := Finder{Roots: []string{root}}
	for _, c := range []struct {
		function string
		line     int
		want     evidence.Syntax
	}{
		{"List", 5, evidence.Syntax{LoopEnd: 9, LockLine: 4}},
		{"List.func1", 7, evidence.Syntax{InLoop: true}},
		{"List", 10, evidence.Syntax{LockLine: 4}},
		{"All[...]", 13, evidence.Syntax{Forwards: true, TakesAny: true}},
		{"Exec", 15, evidence.Syntax{Forwards: true}},
		{"Search", 17, evidence.Syntax{Forwards: true, HasStatement: true}},
		{"Find", 19, evidence.Syntax{}},
		{"Send", 24, evidence.Syntax{InLoop: true, InRetryLoop: true, TransportLine: 22}},
		{"Send", 27, evidence.Syntax{InLoop: true, TransportLine: 22}},
	} {
		c.want.ModulePath = "store/models.go"
		got, ok := finder.Syntax(evidence.Frame{Func: "a.io/shop/store." + c.function, File: "a.io/shop/store/models.go", Line: c.line})
		if !ok || got != c.want {
			t.Errorf("line %d: %+v, want %+v", c.line, got, c.want)
		}
	}
}
