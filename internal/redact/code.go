package redact

import (
	"regexp"
	"strings"
)

var (
	literalOrComment = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`?|//.*")
	// nameBeforeLiteral ends the code before a literal that is given to a variable, a field, a key or a function.
	nameBeforeLiteral = regexp.MustCompile(`([\w-]+)(?:",|"?\]?(?: +string)?\s*(?::?=+|!=|:|\())\s*(?:\[\]byte\()?$`)
	// nameBeforeSecondArgument is the same for a second argument, as in SetBasicAuth.
	nameBeforeSecondArgument = regexp.MustCompile(`([\w-]+)\(\s*(?:"[^"]*"|[\w.]+),\s*$`)
	// namesPlace matches a name such as keyHeader or tokenEnv, whose literal says where a secret is.
	namesPlace = regexp.MustCompile(`(?i)(name|env|file|path|prefix|type|key_?header)$`)
	// placeholder matches what stands for a value in a query or a format, another table's column, or a call.
	placeholder = regexp.MustCompile(
		`^(\$\d+|\$?\{+[\w. ]+\}*|\?|(%[+#]?[a-z][-:./]?)+|[:@][a-z_]+|[a-z_]+\.[a-z_]+)([,;)&]|\\n|$)|^\w+\(`)
)

// Code hides the secrets that are written into a line of Go. It changes only string literals and comments.
func Code(line string) string {
	var spans []span
	for _, found := range literalOrComment.FindAllStringIndex(line, -1) {
		content, isComment := contentOf(line, span{found[0], found[1]})
		isLongEnough := content.end-content.start > len("abc")
		text := content.of(line)
		isSchemeOnly := authorizationSchemes.match(text) == len(text)
		if !isComment && isLongEnough && !isSchemeOnly && followsSecretName(line[:found[0]]) {
			spans = append(spans, content)
		}
		for _, s := range appendTokens(appendStructured(nil, text, freeText), text, keepNoID) {
			if !placeholder.MatchString(s.of(text)) {
				spans = append(spans, span{content.start + s.start, content.start + s.end})
			}
		}
	}
	return hide(line, spans)
}

// contentOf returns a literal without its quotes, or a comment without its slashes.
func contentOf(line string, literal span) (content span, isComment bool) {
	text := literal.of(line)
	if strings.HasPrefix(text, "//") {
		return span{literal.start + len("//"), literal.end}, true
	}
	content = span{literal.start + 1, literal.end}
	if len(text) > 1 && text[len(text)-1] == text[0] {
		content.end--
	}
	return content, false
}

func followsSecretName(code string) bool {
	for _, pattern := range []*regexp.Regexp{nameBeforeLiteral, nameBeforeSecondArgument} {
		match := pattern.FindStringSubmatch(code)
		if match != nil && hasSecretWord(match[1]) && !namesPlace.MatchString(match[1]) {
			return true
		}
	}
	return false
}
