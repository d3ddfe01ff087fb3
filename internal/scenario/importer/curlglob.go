package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxGlob bounds the URLs that one pattern stands for.
const maxGlob = 1000

var (
	// globPiece finds an escaped bracket, a set, or a range of numbers or letters with its step.
	globPiece = regexp.MustCompile(`\\[\[\]{}]|\{((?:\\.|[^{}\\])*)\}|\[(?:(\d{1,9})-(\d{1,9})|([a-zA-Z])-([a-zA-Z]))(?::(\d{1,9}))?\]`)
	setItem   = regexp.MustCompile(`((?:\\.|[^,\\])*),`)
	escaped   = regexp.MustCompile(`\\(.)`)

	errLargeGlob = fmt.Errorf("the URL stands for more than %d; use a value such as {{int 1 100000}} in the scenario",
		maxGlob)
)

// expandGlob lists the URLs that curl makes of a pattern. Brackets that are no range stay as they are.
func expandGlob(pattern string) ([]string, error) {
	urls := []string{""}
	for pattern != "" {
		at := globPiece.FindStringIndex(pattern)
		if at == nil {
			at = []int{len(pattern), len(pattern)}
		}
		choices := choicesOf(pattern[at[0]:at[1]])
		if len(urls)*len(choices) > maxGlob {
			return nil, errLargeGlob
		}
		var longer []string
		for _, start := range urls {
			for _, choice := range choices {
				longer = append(longer, start+pattern[:at[0]]+choice)
			}
		}
		urls, pattern = longer, pattern[at[1]:]
	}
	return urls, nil
}

// choicesOf returns at most one more than maxGlob.
func choicesOf(piece string) (choices []string) {
	m := globPiece.FindStringSubmatch(piece)
	switch {
	case m == nil:
		return []string{""}
	case piece[0] == '\\':
		return []string{piece[1:]}
	case piece[0] == '{':
		for _, item := range setItem.FindAllStringSubmatch(m[1]+",", maxGlob+1) {
			choices = append(choices, escaped.ReplaceAllString(item[1], "$1"))
		}
		return choices
	}
	step, _ := strconv.Atoi(cmp.Or(m[6], "1"))
	first, _ := strconv.Atoi(m[2])
	last, _ := strconv.Atoi(m[3])
	format := "%d"
	if strings.HasPrefix(m[2], "0") {
		format = fmt.Sprintf("%%0%dd", len(m[2]))
	}
	if m[4] != "" {
		first, last, format = int(m[4][0]), int(m[5][0]), "%c"
	}
	if first > last || step == 0 {
		return []string{piece}
	}
	for n := first; n <= last && len(choices) <= maxGlob; n += step {
		choices = append(choices, fmt.Sprintf(format, n))
	}
	return choices
}
