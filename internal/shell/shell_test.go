package shell

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestSplit(t *testing.T) {
	c, err := Split(`GOGC=400 EMPTY= ./server --name 'a b' "--db=$DB" it\'s *.go ${PORT:-80}`, []string{"DB=x y"})
	if want := []string{"./server", "--name", "a b", "--db=x y", "it's", "*.go", "80"}; err != nil ||
		!slices.Equal(c.Args, want) || !slices.Equal(c.Env, []string{"GOGC=400", "EMPTY="}) {
		t.Errorf("%+v, %v", c, err)
	}
	for line, want := range map[string]string{
		"": "empty", "A=1": "no program", "a | b": "no shell", "a; b": "no shell", "a > log": "no shell", "a $(b)": "no shell", "a `b`": "no shell",
		"a &": "no shell", "a $MISSING": "MISSING", "a 'b": "column 3",
	} {
		if _, err := Split(line, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", line, err, want)
		}
	}
}

func FuzzQuotedWordsComeBack(f *testing.F) {
	for _, seed := range []string{"plain", "it's $HOME", "a b;c", "", "`x` \\ \"", "{a,b}", "~"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, word string) {
		Split(word, nil)
		if !utf8.ValidString(word) || strings.ContainsFunc(word, unicode.IsControl) || len(word) > 1000 {
			return
		}
		if c, err := Split("run "+Quote(word), nil); err != nil || !slices.Equal(c.Args, []string{"run", word}) {
			t.Errorf("%q came back as %q, %v", word, c.Args, err)
		}
	})
}
