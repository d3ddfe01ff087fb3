package yamlfile

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

func beneath(n *yaml.Node) (values int) {
	for _, child := range n.Content {
		values += 1 + beneath(child)
	}
	return values
}

func TestTooManyValuesAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	for _, item := range []string{"1,", `"" "" "" `} {
		text := []byte("a: 1\njson: [" + strings.Repeat(item, MaxValues) + "]")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse("a.yaml", text)
		runtime.ReadMemStats(&after)
		if took := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.HasPrefix(err.Error(), "a.yaml:2: the file has more than the limit") || took > 1<<20 {
			t.Errorf("%s: %v, in %d bytes", item, err, took)
		}
	}
}

func TestAStringIsOneValue(t *testing.T) {
	noise := strings.Repeat("a,[b],{c},", 20)
	for _, text := range []string{noise, noise + "\n    - " + noise, `"\"` + noise + `"`, `'''` + noise + `'`, "|\n    - [" + noise + "\n\n    a: [" + noise, ">2-\n     x\n    [" + noise, "x # [" + noise} {
		text = "- a: " + text + "\n  b: {c: [1, 2]}\n"
		if CheckSize([]byte(text), 9) != nil || CheckSize([]byte(text), 8) == nil {
			t.Errorf("%q does not count as 9", text)
		}
	}
}

func checkCount(t *testing.T, text string) {
	if root, _ := Parse("a.yaml", []byte(text)); root != nil && beneath(root) > 0 && CheckSize([]byte(text), beneath(root)-1) == nil {
		t.Errorf("%q counts as fewer than its %d values", text, beneath(root))
	}
}

func TestNoValueGoesUncounted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", "a", "k: ", "k: ", "- ", "? ", ":", "?", "-", " ", "\t", "\n", "\n", "\n ", "\n  ", "\u2028", "[", "]", "{", "}", ",", "[1,2]", "[1,2]", `"`, "'", `\`, "#", "|", ">1", "&x ", "&x", "*x", "!t ", "!", "---"}
	for range 30_000 {
		var text string
		for range 1 + random.IntN(9) {
			text += pieces[random.IntN(len(pieces))]
		}
		for _, around := range []string{"%s", "[%s,1,2]", "{%s,1,2}", "a:\n  b: %s\n  c: [1,2]"} {
			checkCount(t, fmt.Sprintf(around, text))
		}
	}
}

func FuzzCheckSize(f *testing.F) {
	f.Add("a: |\n  b\nc: [d, {e: 'f'}]\n")
	f.Fuzz(checkCount)
}
