package script

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/input/inputtest"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
)

func packedFixture(t testing.TB, change func(*Script)) []byte {
	s, err := FromFile(t.Context(), fixture, Options{Travels: true})
	if err != nil {
		t.Fatal(err)
	}
	change(s)
	packed, err := s.Pack()
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Join(packed, nil)
}

func TestAWorkerReadsNothingOfItsOwn(t *testing.T) {
	var files []string
	whole := packedFixture(t, func(s *Script) {
		for name := range s.inputs.files {
			files = append(files, name)
		}
	})
	if _, err := Unpack(t.Context(), whole, load.Share{}); err != nil || len(files) < 3 {
		t.Fatal(err, files)
	}
	for _, name := range files {
		if _, err := os.Stat(name); err != nil {
			t.Fatal(err)
		}
		_, err := Unpack(t.Context(), packedFixture(t, func(s *Script) {
			delete(s.inputs.files, name)
			if name == fixture { // or Pack would read it again
				s.inputs.files[name] = []byte(base + "steps: [{post: /, file: everything.yaml.not}]")
			}
		}), load.Share{})
		if err == nil || !errors.Is(err, fs.ErrNotExist) && !strings.Contains(err.Error(), "was not sent") {
			t.Errorf("without %s: %v", name, err)
		}
	}
	t.Setenv("BRUNT_OWN", "value")
	s, _ := FromURL(t.Context(), "http://127.0.0.1:1/{{env.BRUNT_OWN}}", Options{Travels: true})
	clear(s.inputs.env)
	packed, _ := s.Pack()
	if _, err := Unpack(t.Context(), bytes.Join(packed, nil),
		load.Share{}); err == nil || !strings.Contains(err.Error(), "is not set") {
		t.Errorf("without a variable: %v", err)
	}
}

func checkBundle(t *testing.T, packed []byte) {
	if s, err := Unpack(t.Context(), packed,
		load.Share{Index: 1, Of: 3}); err == nil && (len(s.Destinations()) == 0 || s.Request.Dialing.Socket != "") {
		t.Errorf("it goes to %v", s.Destinations())
	}
}

func TestDamagedBundles(t *testing.T) {
	whole, random := packedFixture(t, func(*Script) {}), rand.New(rand.NewPCG(2, 2))
	for range 200 {
		damaged := bytes.Clone(whole)
		damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
		checkBundle(t, damaged)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(packedFixture(f, func(*Script) {}))
	f.Fuzz(checkBundle)
}

func TestABodyIsCopiedOnlyIntoItsRequest(t *testing.T) {
	body := make([]byte, 4<<20)
	var parts [][]byte
	sender := inputtest.Allocated(func() {
		s, _ := FromURL(t.Context(), "http://127.0.0.1:1/", Options{Travels: true, Request: scenario.Request{Body: body}})
		parts, _ = s.Pack()
	})
	packed := bytes.Join(parts, nil)
	worker := inputtest.Allocated(func() {
		if s, err := Unpack(t.Context(), packed, load.Share{}); err != nil ||
			!bytes.HasSuffix(s.single.Request.Wire, body) {
			t.Errorf("the body is lost: %v", err)
		}
	})
	if max(sender, worker) > len(body)*3/2 {
		t.Errorf("%d bytes to pack and %d to unpack %d", sender, worker, len(body))
	}
}

func TestFilesTooLargeToTravelAreRefusedUnread(t *testing.T) {
	in := inputs{files: map[string][]byte{}, size: MaxBundle - 1}
	if _, err := in.read(fixture, MaxFile); err != errTooLargeToSend {
		t.Error(err)
	}
	log := filepath.Join(t.TempDir(), "access.log")
	if err := errors.Join(os.WriteFile(log, nil, 0o600), os.Truncate(log, MaxBundle+1)); err != nil { // a hole, which takes no room
		t.Fatal(err)
	}
	if _, err := FromLog(log, Options{Travels: true, To: &url.URL{Scheme: "http", Host: "127.0.0.1:1"}}); err != errTooLargeToSend {
		t.Error(err)
	}
}
