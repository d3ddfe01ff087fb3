package message

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// Only Recycle may change a string, and only one that was made since the last Reset or Recycle.
func TestAStringStaysValidUnlessItIsRecycled(t *testing.T) {
	type made struct{ got, want string }
	random := rand.New(rand.NewPCG(1, 1))
	text := func() string { return strings.Repeat(string(rune('a'+random.IntN(26))), random.IntN(300)) }
	var h Head
	var kept, current []made
	for range 5000 {
		switch random.IntN(6) {
		case 0:
			h.Reset()
			kept, current = append(kept, current...), nil
		case 1:
			h.Recycle()
			current = nil
		case 2:
			parts := []string{text(), text(), text()}[:random.IntN(4)]
			current = append(current, made{h.Join(parts, "; "), strings.Join(parts, "; ")})
		default:
			want := text()
			current = append(current, made{h.CopyText([]byte(want)), want})
		}
		for _, m := range current {
			if m.got != m.want {
				t.Fatalf("%q became %q", m.want, m.got)
			}
		}
	}
	for _, m := range kept {
		if m.got != m.want {
			t.Fatalf("after Reset, %q became %q", m.want, m.got)
		}
	}
}

func TestRecycleDropsTheMemoryOfALongHead(t *testing.T) {
	var h Head
	h.CopyText(make([]byte, maxRecycledText+1))
	h.Recycle()
	if cap(h.text) > 0 {
		t.Errorf("it keeps %d bytes", cap(h.text))
	}
}
