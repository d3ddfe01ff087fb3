package target

import (
	"strings"
	"testing"
)

func TestALongLineIsNotCutWithinAWord(t *testing.T) {
	const word = "opensesame"
	var o output
	o.drain(strings.NewReader(strings.Repeat(word+" ", 300_000)))
	head, rest, _ := strings.Cut(o.text(), "[")
	_, tail, _ := strings.Cut(rest, "]")
	for _, kept := range []string{head, tail} {
		if pieces := strings.TrimSpace(strings.ReplaceAll(kept, word, "")); kept == "" || pieces != "" {
			t.Errorf("%d bytes were kept, with the pieces %q", len(kept), pieces)
		}
	}
}
