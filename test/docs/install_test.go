//go:build install

package docs

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
)

// newcomer has a home of their own, outside the checkout, with only Go's caches from ours.
type newcomer struct {
	*testing.T
	home        string
	environment []string
}

func arrive(t *testing.T) newcomer {
	ours := func(name string) string {
		value, err := exec.Command("go", "env", name).Output()
		if err != nil {
			t.Fatal(err)
		}
		return name + "=" + strings.TrimSpace(string(value))
	}
	checkout, _ := filepath.Abs("../..")
	home := t.TempDir()
	environment := append(os.Environ(), "HOME="+home, "GOBIN="+home+"/go/bin", "PATH="+home+"/.local/bin:"+home+"/go/bin:"+os.Getenv("PATH"),
		"REPOSITORY=file://"+checkout, "BRUNT_STORE=", "MAKEFLAGS=", ours("GOENV"), ours("GOCACHE"), ours("GOMODCACHE"),
		"CGO_ENABLED=0", ours("GOFLAGS")+" -trimpath -buildvcs=auto", // as `make dist` builds, so that all is compiled once
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@localhost")
	return newcomer{t, home, environment}
}

// types runs lines in a folder of the home, and returns what they print. Each must succeed.
func (n newcomer) types(folder, lines string) string {
	n.Helper()
	shell := exec.CommandContext(n.Context(), "sh", "-ec", lines)
	shell.Dir, shell.Env, shell.WaitDelay = filepath.Join(n.home, folder), n.environment, time.Second
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	printed, err := shell.CombinedOutput()
	if err != nil {
		if shell.Process != nil {
			syscall.Kill(-shell.Process.Pid, syscall.SIGKILL)
		}
		n.Fatalf("%s%v\n%s", lines, err, printed)
	}
	return string(printed)
}

func (n newcomer) saves(file, text string) {
	if err := os.WriteFile(filepath.Join(n.home, file), []byte(text), 0o644); err != nil {
		n.Fatal(err)
	}
}

func (n newcomer) sees(printed string, patterns ...string) {
	n.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(printed) {
			n.Errorf("no %s in:\n%s", pattern, printed)
		}
	}
}

// steps hands out a page's blocks in their order, on free ports.
func steps(t *testing.T, name string) (next func(language string) string) {
	var ports []string
	for _, written := range []string{"127.0.0.1:8080", "127.0.0.1:8000"} {
		free, err := backend.FreeAddress()
		if err != nil {
			t.Fatal(err)
		}
		ports = append(ports, written, free)
	}
	blocks := slices.DeleteFunc(readPage(t, name).blocks, func(b block) bool { return b.language == "text" })
	return func(language string) string {
		if len(blocks) == 0 || blocks[0].language != language {
			t.Fatalf("%s has no %s block where the test expects one", name, language)
		}
		text := blocks[0].text
		blocks = blocks[1:]
		return strings.NewReplacer(append(ports, "amd64", runtime.GOARCH)...).Replace(text)
	}
}

// findsTheLock follows the tutorial to its first result.
func (n newcomer) findsTheLock() (next func(string) string) {
	next = steps(n.T, "docs/tutorial.md")
	n.types(".", next("sh"))
	n.saves("shop/main.go", next("go"))
	n.types("shop", next("sh"))
	n.sees(n.types("shop", next("sh")), `Holds [\d.]+ req/s`, `The lock at main.go:17 is held while main.go:18 sleeps`, `> +18 +price := askSupplier`)
	return next
}

func TestInstall(t *testing.T) {
	install := steps(t, "docs/install.md")
	cloner, unpacker := arrive(t), arrive(t)

	versions := cloner.types(".", install("sh"))
	cloner.sees(versions, `(?m)^brunt v[\d.]+(-[\d.]+-[0-9a-f]+)?$`, `(?m)^brunt-gateway v\d`)

	cloner.types("brunt", install("sh"))
	cloner.types("brunt", "mv dist/* '"+unpacker.home+"'")
	unpacker.sees(unpacker.types(".", install("sh")), `tar.gz: OK`)
	version := regexp.MustCompile(`(?m)^brunt (v.*)`).FindStringSubmatch(versions)[1]
	unpacker.sees(unpacker.types(".", "brunt --version; ls brunt_"+version+"_*/"), regexp.QuoteMeta(version), `LICENSE\s+README.md\s+THIRD-PARTY-LICENSES.txt`)
	for _, name := range []string{"brunt", "brunt-gateway"} {
		program, err := elf.Open(unpacker.home + "/.local/bin/" + name)
		if err != nil {
			t.Fatal(err)
		}
		if program.Section(".interp") != nil {
			t.Errorf("%s is not static", name)
		}
		program.Close()
	}

	cloner.types(".", "mkdir mine && go -C mine mod init example.com/mine")
	cloner.saves("mine/main.go", install("go"))
	cloner.sees(cloner.types("mine", install("sh")), `The limit starts at 10`)

	t.Run("from a clone", func(t *testing.T) {
		t.Parallel()
		newcomer{t, cloner.home, cloner.environment}.findsTheLock()
	})
	t.Run("from an archive", func(t *testing.T) {
		t.Parallel()
		n := newcomer{t, unpacker.home, unpacker.environment}
		next := n.findsTheLock()
		n.sees(n.types("shop", "brunt report"), `report.html`)
		n.patches("shop/main.go", next("diff"))
		n.sees(n.types("shop", next("sh")), `B is better`, `The gate capacity<-5% passes`)
		n.sees(n.types("shop", next("sh")), `timeout: no response came in time`)
		n.sees(n.types("shop", next("sh")), `503 × `, `200 × `)
	})
}

func (n newcomer) patches(file, diff string) {
	sides := map[byte]string{}
	for line := range strings.Lines(diff) {
		sides[line[0]] += line[1:]
	}
	text, err := os.ReadFile(filepath.Join(n.home, file))
	if err != nil || !strings.Contains(string(text), sides['-']) {
		n.Fatal("the diff doesn't fit: ", err)
	}
	n.saves(file, strings.Replace(string(text), sides['-'], sides['+'], 1))
}
