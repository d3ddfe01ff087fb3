package redact

import (
	"regexp"
	"strings"
)

var (
	// oracleUser matches a user's name and the slash after it, at the start of a word, of a value or of a JDBC URL.
	oracleUser = regexp.MustCompile(`(?:^|[='(\[{,]|\b(?i:thin|oci8?|oracle):)[A-Za-z][\w$#]*/`)
	// oracleAddress matches the addresses that only Oracle has: //host, a descriptor, and a host with a port.
	oracleAddress = regexp.MustCompile(`^(//|\(\s*(?i:description|address)|tcps?://|[\w.-]+:\d{2,5}\b)`)
	// revision matches what follows the @ in the name of a module, a package, an action, an image or an icon.
	revision = regexp.MustCompile(
		`^(v\d+|\d+(\.\d+){0,2}x?|latest|main|master|next|stable|HEAD|[\da-f]{7,40})($|[^\w.]|\.(\D|$))|^v\d+\.`)
	// otherSuffix matches what follows the @ in a Go toolchain's version, a percentile, a duration, an image file or a
	// systemd unit.
	otherSuffix = regexp.MustCompile(
		`^(go1\.\d+[\w.]*|p\d\d[\d.]*|\d+m?s|[\w-]+\.(png|jpe?g|svg|webp|service|socket|timer))($|[^\w./:-])`)
)

// appendOraclePasswords appends the password in each user/password@database.
func appendOraclePasswords(spans []span, text string) []span {
	for at := range len(text) {
		if text[at] != '@' {
			continue
		}
		from := max(at-maxCredential, 0)
		start := oraclePasswordStart(text[from:at], restOfLine(text, at+1))
		if start >= 0 {
			spans = append(spans, withoutQuotes(text, span{from + start, at}))
		}
	}
	return spans
}

// withoutQuotes returns what is within the quotes around a span, or the span itself if it has none.
func withoutQuotes(text string, s span) span {
	for _, quote := range []string{`"`, `\"`} {
		value := s.of(text)
		if len(value) > 2*len(quote) && strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) {
			return span{s.start + len(quote), s.end - len(quote)}
		}
	}
	return s
}

// oraclePasswordStart returns the index of the password in the text before an @, or -1.
func oraclePasswordStart(before, address string) int {
	// A password in quotes may have any characters.
	wordEnd := len(before)
	if strings.HasSuffix(before, `"`) {
		quote := max(strings.LastIndex(before, `/"`), strings.LastIndex(before, `/\"`))
		wordEnd = quote + 1
	}
	wordStart := skipBack(before, wordEnd, isInWord)
	word := before[wordStart:wordEnd]
	if !strings.Contains(word, "/") {
		return -1
	}
	user := oracleUser.FindStringIndex(word)
	if user == nil || strings.Contains(word[:user[1]], "://") {
		return -1
	}
	start := wordStart + user[1]
	isPath := strings.Contains(word[user[1]:], "/")
	isOtherName := revision.MatchString(address) || otherSuffix.MatchString(address)
	isAlias := address != "" && isAlphanumeric(address[0]) && !isOtherName
	isDigest := strings.HasPrefix(address, "sha256:")
	if start == len(before) || isDigest {
		return -1
	}
	if oracleAddress.MatchString(address) || isAlias && !isPath {
		return start
	}
	return -1
}

// isOracleLogin reports whether a value has a user/password@database in it. It looks only at the last @.
func isOracleLogin(value string) bool {
	at := strings.LastIndexByte(value, '@')
	return at >= 0 && oraclePasswordStart(value[max(at-maxCredential, 0):at], restOfLine(value, at+1)) >= 0
}
