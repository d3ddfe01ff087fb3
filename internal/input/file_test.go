package input

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/brunt-dev/brunt/internal/input/inputtest"
)

func TestAFileIsHeldOnce(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "a"), bytes.Repeat([]byte("a line\r\n"), 1<<18)
	os.WriteFile(path, content, 0o600)
	var text []byte
	if took := inputtest.Allocated(func() { text, _ = ReadText(path, 4<<20) }); took > len(content)*5/4 ||
		!bytes.Equal(text, bytes.Repeat([]byte("a line\n"), 1<<18)) {
		t.Errorf("%d bytes of text, in %d", len(text), took)
	}
}

func TestLineEndsAreFoundAcrossReads(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		saved := make([]byte, random.IntN(10_000))
		for i := range saved {
			saved[i] = "a\r\n"[random.IntN(3)]
		}
		want := bytes.ReplaceAll(bytes.ReplaceAll(saved, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
		got, err := io.ReadAll(NewTextReader(iotest.HalfReader(bytes.NewReader(saved))))
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%d bytes became %d, not %d: %v", len(saved), len(got), len(want), err)
		}
	}
}

func TestDecodeTextLeavesItsInput(t *testing.T) {
	const saved = "\ufeffa\r\r\nb\rc\n\r"
	data := []byte(saved)
	if text, err := DecodeText("a", data); err != nil || string(text) != "a\n\nb\nc\n\n" || string(data) != saved {
		t.Errorf("%q of %q: %v", text, data, err)
	}
}
