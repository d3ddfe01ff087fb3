package importer

import (
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/input/inputtest"
)

func TestAHARsResponsesAreNotCopied(t *testing.T) {
	har := []byte(`{"log":{"entries":[{"request":{"method":"GET","url":"http://127.0.0.1/"},"response":{"status":200,"content":{"text":"` + strings.Repeat("a", 4<<20) + `"}}}]}}`)
	var err error
	if took := inputtest.Allocated(func() { _, err = Text("a.har", har, Options{}) }); err != nil || took > len(har)/2 {
		t.Errorf("%v, in %d bytes", err, took)
	}
}

func TestAnAPIThatIsTooLargeIsRefused(t *testing.T) {
	if _, err := loadAPI(make([]byte, maxAPIFile+1)); err == nil || !strings.Contains(err.Error(), "larger than the limit") {
		t.Error(err)
	}
}
