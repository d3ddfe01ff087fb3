package importer

import (
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/input/inputtest"
)

func TestAHARsRepliesAreNotCopied(t *testing.T) {
	har := []byte(`{"log":{"entries":[{"request":{"method":"GET","url":"http://127.0.0.1/"},"response":{"status":200,"content":{"text":"` + strings.Repeat("a", 4<<20) + `"}}}]}}`)
	var err error
	if took := inputtest.Allocated(func() { _, err = Text("a.har", har, Options{}) }); err != nil || took > len(har)/2 {
		t.Errorf("%v, in %d bytes", err, took)
	}
}

func TestAnAPIWithTooManyValuesIsRefused(t *testing.T) {
	_, err := Text("api.yaml", []byte("openapi: 3.0.0\nx-a: ["+strings.Repeat("1,", maxAPIValues)+"]"), Options{})
	if err == nil || !strings.HasPrefix(err.Error(), "api.yaml:2: the file has more than the limit") {
		t.Error(err)
	}
}
