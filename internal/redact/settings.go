package redact

import (
	"regexp"
	"strings"
)

// credentialHeader matches the name of a header whose value has several words, all of them secret.
var credentialHeader = regexp.MustCompile(`(?i)(authorization|cookie)$`)

// appendSettings appends the value of each name=value, name: value and "name": "value" whose name suggests a secret.
// That covers queries, libpq's and ODBC's connection strings, JSON, logfmt, headers and Go's %+v.
func appendSettings(spans []span, text string, kind textKind) []span {
	for i := 0; i < len(text); i++ {
		if text[i] != '=' && text[i] != ':' {
			continue
		}
		if value, isSecret := settingAt(text, i, kind); isSecret {
			spans = append(spans, value)
			i = max(i, value.end-1)
		}
	}
	return spans
}

func isQuoting(c byte) bool { return c == '"' || c == '\'' || c == '\\' }

// settingAt returns the value after the equals sign or colon at text[operator], if the setting is a secret.
func settingAt(text string, operator int, kind textKind) (value span, isSecret bool) {
	nameEnd := skipBack(text, skipBack(text, operator, isSpace), isQuoting)
	nameStart := skipBack(text, nameEnd, isNameByte)
	name := text[nameStart:nameEnd]
	if !IsSecretName(name) {
		return span{}, false
	}
	var before byte
	if nameStart > 0 {
		before = text[nameStart-1]
	}
	isAssignment := text[operator] == '='
	start := operator + 1
	if isAssignment && (before == '?' || before == '&') {
		return span{start, skip(text, start, isInQueryValue)}, true
	}
	if !isAssignment || nameEnd < operator {
		start = skip(text, start, isSpace)
	}
	value, isQuoted := quotedAt(text, start)
	if !isQuoted {
		value = bareValueAt(text, start, name, before)
	}
	// In an error such as "auth: connection refused" or "token.go:12", a colon sets nothing.
	isLabel := !isAssignment && !isQuoted && nameEnd == operator && kind == freeText
	if isLabel {
		isCredential := passwordName.MatchString(name) || credentialHeader.MatchString(name)
		isField := start == operator+1 && isUpper(name[0]) && !strings.Contains(name, ".") // as %+v prints one
		if !isCredential && !isField || isOneOf(value.of(text), proseWords) {
			return span{}, false
		}
	}
	if kind == freeText && !isQuoted && statementParameter.MatchString(value.of(text)) {
		return span{}, false
	}
	isHostOrUser := !isAssignment && (before == '/' || before == '@')
	return value, !isHostOrUser && hasSecretWord(name) && holdsSecret(name, value.of(text))
}

// statementParameter matches what stands for a value in a logged statement, as in "WHERE token = $1".
var statementParameter = regexp.MustCompile(`^(\$\d{1,2}|\?)[,;)]*$`)

func isInQueryValue(c byte) bool { return isInWord(c) && c != '&' }

// quotedAt returns what is within the quotes that begin at text[start]. They may be escaped, as in JSON within JSON.
// Quotes that are never closed run to the end of the line.
func quotedAt(text string, start int) (value span, isQuoted bool) {
	for _, quote := range []string{`"`, `'`, `\"`} {
		if !strings.HasPrefix(text[start:], quote) {
			continue
		}
		start += len(quote)
		end := start
		for end < len(text) && isInLine(text[end]) && !strings.HasPrefix(text[end:], quote) {
			if text[end] == '\\' {
				end++
			}
			end++
		}
		return span{start, min(end, len(text))}, true
	}
	return span{}, false
}

// bareValueAt returns the value with no quotes that begins at text[start]. before is the byte before its name.
func bareValueAt(text string, start int, name string, before byte) span {
	until := func(stops string) span {
		isInValue := func(c byte) bool { return isInLine(c) && strings.IndexByte(stops, c) < 0 }
		return span{start, skip(text, start, isInValue)}
	}
	switch {
	case before == '"': // a JSON number, or the first setting in a string
		if text[skipBack(text, start, isSpace)-1] == ':' && !credentialHeader.MatchString(name) {
			return until(`",}] `)
		}
	case before == ';': // ODBC and ADO.NET allow spaces, and semicolons within braces
		if strings.HasPrefix(text[start:], "{") {
			return until(`}`)
		}
		return until(`;"`)
	}
	if credentialHeader.MatchString(name) {
		return until(`"]`)
	}
	value := until(" \t")
	// A quote before a space or a delimiter closes a string that the setting is in.
	if found := closingQuote.FindStringIndex(value.of(text)); found != nil {
		value.end = start + found[0]
	}
	return value
}

var closingQuote = regexp.MustCompile(`\\?["` + "`" + `]([,:})\]]|$)`)

// appendFlags appends the value of each "--name value" whose name suggests a secret.
func appendFlags(spans []span, text string) []span {
	for i := 0; i < len(text); i++ {
		startsWord := i == 0 || isSpace(text[i-1]) || text[i-1] == '['
		if text[i] != '-' || !startsWord {
			continue
		}
		flag := span{i, skip(text, i, isNameByte)}
		start := skip(text, flag.end, isSpace)
		if start == flag.end || !IsSecretName(flag.of(text)) {
			continue
		}
		value, isQuoted := quotedAt(text, start)
		if !isQuoted {
			value = span{start, skip(text, start, isInWord)}
		}
		if !isOneOf(value.of(text), proseWords) && isSecretFlag(flag.of(text), value.of(text)) {
			spans = append(spans, value)
			i = value.end
		}
	}
	return spans
}

// switchFlag matches a flag that takes no value, though its name may suggest a secret.
var switchFlag = regexp.MustCompile(`^--?(no|skip|disable|enable|use|with|without|require)-`)

// isSecretFlag reports whether a word is a flag, and the next word a secret that is its value.
func isSecretFlag(flag, next string) bool {
	if !strings.HasPrefix(flag, "-") || !all(flag, isNameByte) || switchFlag.MatchString(flag) {
		return false
	}
	if strings.HasPrefix(next, "--") || !IsSecretName(flag) || !holdsSecret(flag, next) {
		return false
	}
	isOtherArgument := strings.HasPrefix(next, "-") || isLocation(next)
	return passwordName.MatchString(flag) || !isOtherArgument
}
