// Package sqltext reads SQL that has had its literals removed: which tables it names, what it compares and how it
// sorts. It also reads the conditions in a PostgreSQL plan. It is not a full parser. It skips what it does not
// understand, and accepts any text.
package sqltext

import (
	"slices"
	"strings"
)

// maxDepth bounds the nesting of brackets. Deeper ones are read as plain tokens.
const maxDepth = 64

// node is a token, or a group of nodes in brackets.
type node struct {
	text string
	// isName says that the text is a word, and isQuoted that it was in quotes, and so is no keyword.
	isName, isQuoted bool
	isGroup          bool
	children         []node
}

// is reports whether the node is one of some keywords or operators, which are given in lower case.
func (n node) is(words ...string) bool {
	return !n.isQuoted && !n.isGroup && slices.Contains(words, strings.ToLower(n.text))
}

func parse(text string) []node {
	nodes, _ := parseGroup(tokenize(text), 0)
	return nodes
}

// parseGroup reads up to the bracket that closes a group, and returns the tokens after that.
func parseGroup(tokens []node, depth int) (nodes, rest []node) {
	for len(tokens) > 0 {
		token := tokens[0]
		tokens = tokens[1:]
		switch {
		case token.is("(", "[") && depth < maxDepth:
			group := node{isGroup: true}
			group.children, tokens = parseGroup(tokens, depth+1)
			nodes = append(nodes, group)
		case token.is(")", "]") && depth > 0:
			return nodes, tokens
		default:
			nodes = append(nodes, token)
		}
	}
	return nodes, nil
}

func tokenize(text string) []node {
	var tokens []node
	for text != "" {
		size := 1
		switch c := text[0]; {
		case c <= ' ':
		case c == '"' || c == '`':
			name, _, _ := strings.Cut(text[1:], text[:1])
			tokens = append(tokens, node{text: name, isName: true, isQuoted: true})
			size = min(len(name)+2, len(text))
		case isWordByte(c):
			size = runOf(text, isWordByte)
			tokens = append(tokens, node{text: text[:size], isName: true})
		case strings.HasPrefix(text, "->"), strings.HasPrefix(text, "#>"):
			size = 1 + runOf(text[1:], isOperatorByte)
			tokens = append(tokens, node{text: text[:size]})
		case isOperatorByte(c):
			size = runOf(text, isOperatorByte)
			tokens = append(tokens, node{text: text[:size]})
		default:
			tokens = append(tokens, node{text: text[:1]})
		}
		text = text[size:]
	}
	return tokens
}

func runOf(text string, belongs func(byte) bool) int {
	size := 0
	for size < len(text) && belongs(text[size]) {
		size++
	}
	return size
}

func isWordByte(c byte) bool {
	isLetter := 'a' <= c|0x20 && c|0x20 <= 'z' || c >= 0x80
	return isLetter || '0' <= c && c <= '9' || c == '_' || c == '$'
}

func isOperatorByte(c byte) bool { return strings.IndexByte("<>=!~@:&|", c) >= 0 }

// split divides nodes at a keyword or a comma. The AND of a BETWEEN does not divide them.
func split(nodes []node, separator string) [][]node {
	var parts [][]node
	start, inBetween := 0, false
	for i, n := range nodes {
		switch {
		case n.is("between"):
			inBetween = true
		case n.is("and") && inBetween:
			inBetween = false
		case n.is(separator):
			parts = append(parts, nodes[start:i])
			start = i + 1
		}
	}
	return append(parts, nodes[start:])
}

// unwrap removes the brackets that enclose all of an expression.
func unwrap(nodes []node) []node {
	for len(nodes) == 1 && nodes[0].isGroup && !isSubquery(nodes[0]) {
		nodes = nodes[0].children
	}
	return nodes
}

func isSubquery(n node) bool {
	return n.isGroup && len(n.children) > 0 && n.children[0].is("select", "with", "update", "delete", "insert")
}

// Key is the same for one statement as a client sends it, as PostgreSQL's statistics show it and as MySQL's digest
// rewrites it. The key of the start of a statement is a prefix of the whole one's.
func Key(statement string) string {
	var key strings.Builder
	for _, token := range tokenize(statement) {
		switch {
		case token.is("distinctrow"):
			key.WriteString("distinct")
		case token.is("null", "true", "false", "default", "as"):
		case token.isName, token.is("<", ">", "<=", ">="):
			key.WriteString(strings.ToLower(token.text))
		}
	}
	return key.String()
}
