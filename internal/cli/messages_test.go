package cli

import (
	"bytes"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// allHelp is the help of every command.
func allHelp(t *testing.T) string {
	var root, all bytes.Buffer
	Main(t.Context(), []string{"--help"}, &root, &root)
	for _, listed := range regexp.MustCompile(`(?m)^  ([a-z]+)  `).FindAllStringSubmatch(root.String(), -1) {
		Main(t.Context(), []string{listed[1], "--help"}, &all, &all)
	}
	return all.String()
}

func TestMessagesNameOnlyFlagsThatExist(t *testing.T) {
	help := allHelp(t)
	flag := regexp.MustCompile(`[ ("](--[a-z][a-z0-9-]+|-[a-zA-Z])\b`)
	// These belong to other programs.
	foreign := regexp.MustCompile("ulimit -n|git |go build")
	named := 0
	for _, folder := range []string{"experiment", "report", "plan", "load", "collect", "diagnose", "diagnose/rules"} {
		files, _ := filepath.Glob(filepath.Join("..", folder, "*.go"))
		for _, file := range files {
			source, err := os.ReadFile(file)
			if err != nil || strings.HasSuffix(file, "_test.go") {
				continue
			}
			var tokens scanner.Scanner
			tokens.Init(token.NewFileSet().AddFile(file, -1, len(source)), source, nil, 0)
			for _, kind, text := tokens.Scan(); kind != token.EOF; _, kind, text = tokens.Scan() {
				if kind != token.STRING || !strings.Contains(text, " ") || foreign.MatchString(text) {
					continue
				}
				for _, match := range flag.FindAllStringSubmatch(text, -1) {
					named++
					if !regexp.MustCompile(`(?m)^ +(-\w, )?` + match[1] + `[, ]`).MatchString(help) {
						t.Errorf("%s names %s: %s", file, match[1], text)
					}
				}
			}
		}
	}
	if named < 50 {
		t.Errorf("only %d flags were found in messages", named)
	}
}
