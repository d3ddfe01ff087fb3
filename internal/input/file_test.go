package input

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/brunt-dev/brunt/internal/input/inputtest"
)

func TestAFileIsHeldOnce(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "a"), bytes.Repeat([]byte("a line\r\n"), 1<<18)
	os.WriteFile(path, content, 0o600)
	var text []byte
	if took := inputtest.Allocated(func() { text, _ = ReadText(path, 4<<20) }); took > len(content)*5/4 || !bytes.Equal(text, bytes.Repeat([]byte("a line\n"), 1<<18)) {
		t.Errorf("%d bytes of text, in %d", len(text), took)
	}
}

func TestDecodeTextLeavesItsInput(t *testing.T) {
	const saved = "\ufeffa\r\r\nb\rc\n\r"
	data := []byte(saved)
	if text, err := DecodeText("a", data); err != nil || string(text) != "a\n\nb\nc\n\n" || string(data) != saved {
		t.Errorf("%q of %q: %v", text, data, err)
	}
}
