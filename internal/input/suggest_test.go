package input

import (
	"runtime"
	"strings"
	"testing"
)

// A feed that is no CSV may be one cell.
func TestSuggestBuildsNoTableForAHugeName(t *testing.T) {
	known := []string{strings.Repeat("a", 1<<20), "emails"}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	hint := Suggest("email", known)
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; took > 1<<20 || !strings.Contains(hint, `"emails"`) {
		t.Errorf("%q, in %d bytes", hint, took)
	}
}
