package extract

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/theory/jsonpath"
)

// A plain path takes a shortcut, which must find what JSONPath does.
func TestPlainPathsAgreeWithJSONPath(t *testing.T) {
	const document = `{"a":{"b":[{"a":1},{"b":"x"}],"a":[[2,3]]},"b":[{"a":{"b":4.50}}]}`
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		path := "$"
		for range 1 + random.IntN(4) {
			path += []string{".a", ".b", "[0]", "[1]"}[random.IntN(4)]
		}
		plain, _ := ParseJSONPath(path)
		whole := &JSONPath{query: jsonpath.MustParse(path)}
		got, want := plain.Find(&Body{Bytes: []byte(document)}), whole.Find(&Body{Bytes: []byte(document)})
		if plain.query != nil || fmt.Sprint(got.Value()) != fmt.Sprint(want.Value()) {
			t.Errorf("%s: %s, and not %s", path, got.Raw, want.Raw)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("$..a[?@.b > 1]", `{"a":[{"b":2}]}`)
	f.Add("form", `<form><select name=a><option>b</select><button name=c formmethod=post>`)
	f.Fuzz(func(t *testing.T, path, text string) {
		body := &Body{Bytes: []byte(text)}
		if p, err := ParseJSONPath(path); err == nil && len(path) < 20 {
			p.Find(body)
		}
		if s, err := ParseSelector(path, ""); err == nil {
			if form := s.FindForm(body); form != nil && (form.Fill(nil) != nil || form.Method == "") {
				t.Errorf("%+v", form)
			}
		}
	})
}
