package experiment

import (
	"path/filepath"
	"testing"

	"github.com/brunt-dev/brunt/internal/target"
)

func TestAnImportPathHasAFolder(t *testing.T) {
	for name, want := range map[string]string{"github.com/brunt-dev/brunt/cmd/brunt-gateway": "../../cmd/brunt-gateway", "../../cmd/brunt-gateway": ""} {
		main, err := target.FindPackage(t.Context(), name)
		if got := importedFolder(name, main.Dir); err != nil || got != filepath.FromSlash(want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
