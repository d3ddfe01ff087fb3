// Package docs holds the docs to the product: their commands, flags, samples and links.
package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var project = os.DirFS("../..")

type page struct {
	path   string // from the project's root
	prose  string // with its blocks blanked, so that lines keep their numbers
	blocks []block
}

type block struct {
	language, text string
	line           int
}

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func readPage(t *testing.T, name string) page {
	text := read(t, name)
	p := page{
		path: name,
		prose: fenced.ReplaceAllStringFunc(text, func(b string) string {
			return strings.Repeat("\n", strings.Count(b, "\n"))
		}),
	}
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		p.blocks = append(p.blocks, block{text[at[2]:at[3]], text[at[4]:at[5]], lineAt(text, at[4])})
	}
	return p
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(project, name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func glob(t *testing.T, patterns ...string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(project, pattern)
		if found == nil {
			t.Fatalf("there is no %s", pattern)
		}
		names = append(names, found...)
	}
	return names
}

func allPages(t *testing.T) (pages []page) {
	for _, name := range glob(t, "*.md", "docs/*.md", "examples/*.md", "examples/*/*.md") {
		pages = append(pages, readPage(t, name))
	}
	return pages
}

var (
	link      = regexp.MustCompile(`\]\(([^)#\s]*)(?:#([^)\s]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\pL\pN _-]`)
)

func (p page) hasAnchor(anchor string) bool {
	for _, h := range heading.FindAllStringSubmatch(p.prose, -1) {
		if strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestLinksLeadSomewhere(t *testing.T) {
	fromReadme := map[string]bool{}
	for _, p := range allPages(t) {
		for _, l := range link.FindAllStringSubmatch(p.prose, -1) {
			to := path.Join(path.Dir(p.path), l[1])
			if l[1] == "" {
				to = p.path
			} else if strings.Contains(l[1], "://") {
				continue
			}
			fromReadme[to] = fromReadme[to] || p.path == "README.md"
			if _, err := fs.Stat(project, to); err != nil {
				t.Errorf("%s: %v", p.path, err)
			} else if l[2] != "" && !readPage(t, to).hasAnchor(l[2]) {
				t.Errorf("%s: %s has no heading #%s", p.path, to, l[2])
			}
		}
	}
	for _, name := range glob(t, "docs/*.md") {
		if !fromReadme[name] {
			t.Errorf("the README doesn't link to %s", name)
		}
	}
}
