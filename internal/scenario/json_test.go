package scenario

import "testing"

func TestLooksLikeJSON(t *testing.T) {
	for body, want := range map[string]bool{`{}`: true, " \r\n\t[1]": true, "\n{\"a\": 1}\n": true, "": false, " ": false, " 1": false, " {": false} {
		if LooksLikeJSON([]byte(body)) != want {
			t.Errorf("%q: want %t", body, want)
		}
	}
}
