package router

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// foldRune makes one letter of all that some server takes for the same, such as K, k and the kelvin sign.
func foldRune(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// Fold returns the form that a text shares with all that differ from it only in letter case.
func Fold(text string) string { return strings.Map(foldRune, text) }

// Hostname returns a Host header's name in lower case, without a port or a final dot.
func Hostname(host string) string { return string(appendHost(nil, host)) }

// CaseMatters reports whether MatchFolded might give another route than Match for that path.
func (r *Router) CaseMatters(path string) bool {
	mayFold := func(c rune) bool { return 'A' <= c && c <= 'Z' || c == '%' || c >= utf8.RuneSelf }
	return r.hasCapitals || strings.ContainsFunc(path, mayFold)
}

// MatchFolded is Match for a server that ignores letter case. Of literals that differ only in case,
// it prefers the one that the path spells.
func (r *Router) MatchFolded(method, host, path string) int {
	return r.matchPath(method, host, path, true)
}

// matchOtherCases tries the literals that differ from a segment only in letter case.
func (n *node) matchOtherCases(segment, rest string, how matching) (route int, whole bool) {
	var unescapedSpace, foldedSpace [256]byte
	unescaped, folded := appendUnescaped(unescapedSpace[:0], segment), foldedSpace[:0]
	for len(unescaped) > 0 {
		letter, size := utf8.DecodeRune(unescaped)
		folded, unescaped = utf8.AppendRune(folded, foldRune(letter)), unescaped[size:]
	}
	exact := n.child(segment)
	for _, next := range n.folded[string(folded)] {
		if next == exact {
			continue
		}
		route, whole = next.match(rest, how)
		if route != None {
			return route, whole
		}
	}
	return None, false
}
