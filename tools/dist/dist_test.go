package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEveryPlatformHasItsLicences(t *testing.T) {
	t.Chdir("../..")
	for _, system := range []string{"linux", "darwin", "windows"} {
		text, err := target{system, "amd64"}.licences()
		if err != nil {
			t.Fatal(err)
		}
		for _, title := range []string{"uplot/LICENSE", "standard library: LICENSE", "github.com/spf13/cobra@", "/NOTICE"} {
			if !bytes.Contains(text, []byte(title)) {
				t.Errorf("%s lacks %s", system, title)
			}
		}
		if has := bytes.Contains(text, []byte("mousetrap")); has != (system == "windows") {
			t.Errorf("on %s, a module that only Windows links is listed: %v", system, has)
		}
	}
}

func TestNoticesAreTakenFromWhatIsLinked(t *testing.T) {
	root := t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{
		"LICENSE":                  {Data: []byte("another's terms")},
		"a/LICENSE-MIT":            {Data: []byte("outer terms")},
		"a/used/COPYING.txt":       {Data: []byte("inner terms")},
		"a/used/license_test.go":   {Data: []byte("another's code")},
		"a/unused/LICENSE":         {Data: []byte("another's terms")},
		"bare/used/nothing_of_use": {},
	})
	if err != nil {
		t.Fatal(err)
	}
	from := func(module string) ([]byte, error) {
		var p linked
		dir := filepath.Join(root, module)
		json.Unmarshal(fmt.Appendf(nil, `{"Dir":%q,"Module":{"Path":%q,"Dir":%q}}`, filepath.Join(dir, "used"), module, dir), &p)
		return gather([]linked{p})
	}
	if text, _ := from("a"); bytes.Count(text, []byte("er terms")) != 2 || bytes.Contains(text, []byte("another's")) {
		t.Errorf("%s", text)
	}
	if _, err := from("bare"); !strings.Contains(fmt.Sprint(err), "bare has no licence") {
		t.Error(err)
	}
}

func TestAZipOpens(t *testing.T) {
	content, err := zipped("top", []file{{"brunt.exe", 0o755, []byte("MZ")}, {"docs/run.md", 0o644, []byte("# Run")}})
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	if page, err := fs.ReadFile(archive, "top/docs/run.md"); string(page) != "# Run" {
		t.Errorf("%q, %v", page, err)
	}
}
