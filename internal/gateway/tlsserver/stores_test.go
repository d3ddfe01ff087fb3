package tlsserver

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestAKeyFileOfFormat1IsReadAndAnyOtherIsLeftAlone(t *testing.T) {
	path, fixture := filepath.Join(t.TempDir(), "tickets.json"), "../secure/testdata/tickets1.json"
	text, _ := os.ReadFile(fixture)
	os.WriteFile(path, text, 0o600)
	for _, proposal := range []byte{2, 3} {
		agreed, err := agreeInFile(path, keys{3600000: {proposal}, 7200000: {proposal}})
		if err != nil || agreed[3600000][0] != 1 || agreed[7200000][0] != 2 {
			t.Errorf("%v, %v", agreed, err)
		}
	}
	later := []byte(`{"format":2}`)
	os.WriteFile(path, later, 0o600)
	_, err := agreeInFile(path, keys{1: {}})
	if now, _ := os.ReadFile(path); err == nil || !bytes.Equal(now, later) {
		t.Errorf("the file is now %s: %v", now, err)
	}
}
