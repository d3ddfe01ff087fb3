package importer

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// maxMatch bounds the text that is made for a pattern.
const maxMatch = 4096

// matching returns text that matches a regular expression. It lengthens the repetitions until accept agrees, as it may
// not for a bound on the length. Texts with different numbers nth differ, where the pattern allows.
func matching(pattern string, nth int, accept func(string) bool) string {
	const maxRepeats = 256
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return "text"
	}
	for repeats := 1; repeats <= maxRepeats; repeats++ {
		if text := string(appendMatch(nil, tree, repeats, nth)); accept(text) {
			return text
		}
	}
	return string(appendMatch(nil, tree, 0, nth))
}

func appendMatch(dst []rune, tree *syntax.Regexp, repeats, nth int) []rune {
	if len(dst) > maxMatch {
		return dst
	}
	times := 1
	switch tree.Op {
	case syntax.OpLiteral:
		return append(dst, tree.Rune...)
	case syntax.OpCharClass:
		return append(dst, memberOf(tree.Rune, nth))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return append(dst, 'a')
	case syntax.OpAlternate:
		return appendMatch(dst, tree.Sub[nth%len(tree.Sub)], repeats, nth)
	case syntax.OpStar:
		times = repeats
	case syntax.OpPlus:
		times = max(repeats, 1)
	case syntax.OpQuest:
		times = min(repeats, 1)
	case syntax.OpRepeat:
		times = max(repeats, tree.Min)
		if tree.Max >= 0 {
			times = min(times, tree.Max)
		}
	}
	for i := 0; i < times && len(dst) <= maxMatch; i++ {
		before := len(dst)
		for _, sub := range tree.Sub {
			dst = appendMatch(dst, sub, repeats, nth)
		}
		if len(dst) == before {
			break
		}
	}
	return dst
}

// memberOf takes the ranges of a class, and prefers a letter or a digit.
func memberOf(ranges []rune, nth int) rune {
	const preferred = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ1234567890"
	has := func(r rune) bool {
		for bounds := range slices.Chunk(ranges, 2) {
			if bounds[0] <= r && r <= bounds[1] {
				return true
			}
		}
		return false
	}
	members := []rune(strings.Map(func(r rune) rune {
		if has(r) {
			return r
		}
		return -1
	}, preferred))
	if len(members) > 0 {
		return members[nth%len(members)]
	}
	for r := ' '; r <= '~'; r++ {
		if has(r) {
			return r
		}
	}
	if len(ranges) == 0 {
		return unicode.ReplacementChar
	}
	return ranges[0]
}
