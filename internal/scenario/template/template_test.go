package template

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// names has one variable, v, and one of the environment, USER.
var names = Names{
	Slot: func(name string) (int, error) {
		if name != "v" {
			return 0, errors.New("unknown")
		}
		return 0, nil
	},
	Env: func(name string) (string, error) {
		if name != "USER" {
			return "", errors.New("unset")
		}
		return "a b", nil
	},
}

func parse(t testing.TB, text string) Template {
	parsed, err := Parse(text, names)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return parsed
}

func scopeWith(v string) *Scope {
	return &Scope{Vars: []Value{{Text: v, Set: true}}, Random: rand.New(rand.NewPCG(1, 1)), User: 7}
}

func fill(t testing.TB, template Template, s *Scope) string {
	filled, err := template.Append(nil, s)
	if err != nil {
		t.Fatal(err)
	}
	return string(filled)
}

func TestFunctions(t *testing.T) {
	for text, want := range map[string]string{
		"{{seq}} ":              `1 2 3 `,
		"{{ seq 9 10 }} ":       `9 10 9 `,
		"{{int -1 -1}}":         `-1-1-1`,
		"{{float 1 2}} ":        `(1\.\d{6} ){3}`,
		"{{uuid}}":              `([0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}){3}`,
		"{{pick 'a b' c}},":     `((a b|c),){3}`,
		"{{text 4}}{{user}}":    `([a-z]{4}7){3}`,
		"{{basic env.USER v}},": `(Basic YSBiOng=,){3}`,
		`{{"{{"}}{{{v}}}`:       `(\{\{\{x\}){3}`,
	} {
		template, s := parse(t, text), scopeWith("x")
		if got := fill(t, template, s) + fill(t, template, s) +
			fill(t, template, s); !regexp.MustCompile("^" + want + "$").MatchString(got) {
			t.Errorf("%s gave %s", text, got)
		}
	}
}

func TestZipfFavoursTheFirstKeys(t *testing.T) {
	template, s, seen := parse(t, "{{zipf 3 2}}"), scopeWith(""), map[string]int{}
	for range 49_000 {
		seen[fill(t, template, s)]++
	}
	// As 1, 1/4 and 1/9.
	for key, want := range map[string]int{"1": 36_000, "2": 9000, "3": 4000} {
		if off := seen[key] - want; off*off > 300*300 || len(seen) != 3 {
			t.Fatal(seen)
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, offset := range map[string]int{"ab{{v": 2, "{{}}": 0, "{{v}}{{w}}": 5, "{{int 2 1}}": 0, "{{zipf 5 1}}": 0, "/{{env.NONE}}": 1, "{{v 1}}": 0, "{{pick 'a}}": 0, "{{number env.USER}}": 0} {
		_, err := Parse(text, names)
		if mistake, known := errors.AsType[Error](err); !known || mistake.Offset != offset {
			t.Errorf("%s: %v at %d", text, err, mistake.Offset)
		}
	}
}

// checkEscaping has the standard library read back what each place was given.
func checkEscaping(t *testing.T, v string) {
	s := scopeWith(v)
	target := fill(t, parse(t, "/a/{{v}}/b?q={{v}}&end=1").InURL(), s)
	if u, err := url.ParseRequestURI(target); err != nil || u.Path != "/a/"+v+"/b" || u.Query().Get("q") != v ||
		len(u.Query()) != 2 || strings.Count(target, "/") != 3 || strings.Contains(target, "/../") {
		t.Errorf("%q in a URL: %s", v, target)
	}
	for _, text := range []string{"{{v}}", `"{{v}}"`} {
		var back string
		encoded := fill(t, parse(t, text).AsJSON(), s)
		if err := json.Unmarshal([]byte(encoded), &back); err != nil ||
			utf8.ValidString(v) && back != strings.Replace(text, "{{v}}", v, 1) {
			t.Errorf("%q in JSON: %s", v, encoded)
		}
	}
	if header := fill(t, parse(t, "{{raw v}}").In(Header), s); !http1.IsFieldValue(header) ||
		http1.IsFieldValue(v) && header != v {
		t.Errorf("%q in a header: %q", v, header)
	}
	if back := fill(t, parse(t, Quote(v)), s); back != v {
		t.Errorf("%q, quoted, is %q", v, back)
	}
}

func TestValuesStayInTheirPlaces(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(5, 5)), strings.Split("a|.|..|/|?|#|&|=|+| |%|%2F|\"|\\|\r\n|\x00|é|\xff|{|{{v}}|}", "|")
	for range 3000 {
		var v string
		for range random.IntN(5) {
			v += pieces[random.IntN(len(pieces))]
		}
		checkEscaping(t, v)
	}
}

func TestFillingAllocatesNothing(t *testing.T) {
	template, s, buffer := parse(t, "/{{seq}}/{{uuid}}/{{zipf 100}}?q={{v}}").InURL(), scopeWith("a b"), make([]byte, 0, 200)
	if n := testing.AllocsPerRun(100, func() { template.Append(buffer, s) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`/a/{{seq 1 5}}?q={{raw v}}{{"{{"}}{{basic env.USER 'x'}}`)
	f.Fuzz(func(t *testing.T, text string) {
		checkEscaping(t, text)
		if template, err := Parse(text, names); err == nil && !strings.Contains(text, "text") {
			if target, _ := Join(template.InURL()).Append(nil, scopeWith(text)); strings.ContainsAny(string(target), " \r\n") {
				t.Errorf("%q would end a request line", target)
			}
		}
	})
}
