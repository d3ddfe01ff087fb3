package docs

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/brunt-dev/brunt/internal/cli"
	"github.com/brunt-dev/brunt/internal/gateway"
)

// help has our programs read a command line's flags and values, and do nothing. Other programs pass.
func help(t *testing.T, words []string) (string, error) {
	if len(words) > 2 && words[0] == "go" && words[1] == "run" && strings.HasPrefix(words[2], "./cmd/") {
		words = words[2:]
	}
	own, started := words[1:], []string(nil)
	if dash := slices.Index(own, "--"); dash >= 0 {
		own, started = own[:dash], own[dash+1:]
	}
	own = append(slices.Clip(own), "--help")
	var out, said strings.Builder
	switch path.Base(words[0]) {
	case "brunt":
		cli.Main(t.Context(), own, &out, &said)
	case "brunt-gateway":
		gateway.Main(own, &out, &said)
	case "make":
		for _, word := range words[1:] {
			name, _, assigns := strings.Cut(word, "=")
			defined := `(?m)^\.PHONY:.* ` + regexp.QuoteMeta(name) + `( |$)`
			if assigns {
				defined = `(?m)^` + regexp.QuoteMeta(name) + ` \?=`
			}
			if !regexp.MustCompile(defined).MatchString(read(t, "Makefile")) {
				fmt.Fprintf(&said, "the Makefile has no %s", name)
			}
		}
	}
	if said.Len() > 0 {
		return "", errors.New(said.String())
	} else if len(started) > 0 {
		_, err := help(t, started)
		return out.String(), err
	}
	return out.String(), nil
}

// mistakes is what our programs refuse in a shell script.
func mistakes(t *testing.T, script string) (all []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return []string{err.Error()}
	}
	config := &expand.Config{
		Env:      expand.FuncEnviron(sampleVariable),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error { _, err := io.WriteString(w, "1"); return err },
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			words, err := expand.Fields(config, call.Args...)
			if err == nil {
				_, err = help(t, words)
			}
			if err != nil {
				all = append(all, fmt.Sprintf("%q: %v", words, err))
			}
		}
		return true
	})
	return all
}

func TestAWrongCommandIsNoticed(t *testing.T) {
	for _, script := range []string{
		"brunt fnid URL", "brunt run --rat 5 URL", "X=1 bin/brunt run -d soon URL | cat", "go run ./cmd/brunt-gateway --lsten :80",
		"brunt run URL -- brunt-gateway --from x", "make tests", "make bench BNCH=x", "brunt run 'URL",
	} {
		if mistakes(t, script) == nil {
			t.Errorf("%s passed", script)
		}
	}
}

func TestCommandsInPages(t *testing.T) {
	for _, p := range allPages(t) {
		for _, b := range p.blocks {
			if b.language == "sh" {
				for _, mistake := range mistakes(t, b.text) {
					t.Errorf("%s:%d: %s", p.path, b.line, mistake)
				}
			}
		}
	}
}

var (
	subcommands = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	examples    = regexp.MustCompile(`(?s)Examples:\n(.*?)\n\n`)
	flagInHelp  = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z][\w-]*)`)
	longFlag    = regexp.MustCompile(`(?:^|[ \x60])(--[a-z][\w-]*)`)
	inlineCode  = regexp.MustCompile("`[^`\n]+`")
)

// helpPages is that of a command, and of each beneath it.
func helpPages(t *testing.T, command ...string) map[string]string {
	text, err := help(t, command)
	if err != nil {
		t.Fatal(err)
	}
	pages := map[string]string{strings.Join(command, " "): text}
	for _, listed := range subcommands.FindAllStringSubmatch(text, -1) {
		if name := listed[1]; name != "help" && name != "completion" {
			maps.Copy(pages, helpPages(t, append(slices.Clip(command), name)...))
		}
	}
	return pages
}

func TestHelpListsEveryCommandAndGroupsTheFlags(t *testing.T) {
	pages := helpPages(t, "brunt")
	if len(pages) < 20 || pages["brunt runs prune"] == "" {
		t.Errorf("the help leads only to %q", slices.Sorted(maps.Keys(pages)))
	}
	for command, text := range pages {
		for section := range strings.SplitSeq(text, "\n\n") {
			if flags := flagInHelp.FindAllString(section, -1); len(flags) > 20 {
				t.Errorf("%s has %d flags under one heading", command, len(flags))
			}
		}
	}
}

func TestExamplesInHelp(t *testing.T) {
	for command, text := range helpPages(t, "brunt") {
		if found := examples.FindStringSubmatch(text); found == nil {
			t.Errorf("%s has no example", command)
		} else if wrong := mistakes(t, found[1]); wrong != nil {
			t.Errorf("%s: %s", command, wrong)
		}
	}
}

func TestEveryFlagIsDocumented(t *testing.T) {
	documented := map[string]bool{"--help": true}
	for _, name := range glob(t, "docs/*.md") {
		for _, flag := range longFlag.FindAllStringSubmatch(read(t, name), -1) {
			documented[flag[1]] = true
		}
	}
	pages := helpPages(t, "brunt")
	maps.Copy(pages, helpPages(t, "brunt-gateway"))
	for command, text := range pages {
		for _, flag := range flagInHelp.FindAllStringSubmatch(text, -1) {
			if !documented[flag[1]] {
				t.Errorf("no page has %s of %s", flag[1], command)
			}
		}
	}
}

// Prose has placeholders for values, so only the names are checked. A flag by itself may be any command's.
func TestFlagsInProseExist(t *testing.T) {
	pages := helpPages(t, "brunt")
	maps.Copy(pages, helpPages(t, "brunt-gateway"))
	commands := slices.Sorted(maps.Keys(pages))
	for _, name := range glob(t, "README.md", "docs/*.md") {
		prose := readPage(t, name).prose
		for _, at := range inlineCode.FindAllStringIndex(prose, -1) {
			code, _, _ := strings.Cut(prose[at[0]+1:at[1]-1], " -- ")
			candidates := commands
			if !strings.HasPrefix(code, "-") {
				candidates = slices.DeleteFunc(slices.Clone(commands), func(c string) bool {
					return !strings.HasPrefix(code, c+" ") && !strings.HasPrefix("brunt "+code, c+" -")
				})
			}
			for _, flag := range longFlag.FindAllStringSubmatch(code, -1) {
				takes := func(command string) bool {
					_, err := help(t, append(strings.Fields(command), flag[1]))
					return !strings.Contains(fmt.Sprint(err), "unknown flag")
				}
				if len(candidates) > 0 && !slices.ContainsFunc(candidates, takes) {
					t.Errorf("%s:%d: there is no %s, in `%s`", name, lineAt(prose, at[0]), flag[1], code)
				}
			}
		}
	}
}

// sampleVariable gives every variable a value, and leaves the splitting of words as it is.
func sampleVariable(name string) string {
	if name == "IFS" {
		return ""
	}
	return "1"
}
