package brunthook

import (
	"context"
	"strings"
	"testing"
	"unicode/utf8"
)

// record switches events on for the rest of a test, and collects them as "CATEGORY FIELD|FIELD".
func record(t testing.TB) *[]string {
	events := new([]string)
	original := write
	write = func(_ context.Context, category, message string) {
		if len(message) >= 1000 || strings.ContainsAny(message, "\r\n") {
			t.Errorf("a message is too long, or not one line: %q", message)
		}
		if category == "brunt.call" && strings.Count(message, "\t") != 5 {
			t.Errorf("a call has the wrong number of fields: %q", message)
		}
		*events = append(*events, strings.TrimPrefix(category, "brunt.")+" "+strings.ReplaceAll(message, "\t", "|"))
	}
	t.Cleanup(Enable())
	t.Cleanup(func() { write = original })
	return events
}

func TestLongFieldsAreCutBetweenCharacters(t *testing.T) {
	events := record(t)
	long := strings.Repeat("é\t", 2000)
	call{kind: "sql", address: cleanAddress(long), pool: "db", statement: normalize(long, anySQL)}.log()
	if !utf8.ValidString((*events)[0]) {
		t.Errorf("got %q", *events)
	}
}
