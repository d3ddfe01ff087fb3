package accesslog

import (
	"net/url"
	"strings"

	"github.com/brunt-dev/brunt/internal/input"
)

const redacted = "REDACTED"

// appendTarget hides the values whose names suggest a secret, and whatever looks like a token.
func appendTarget(b []byte, target string) []byte {
	for dividers := "/;?"; target != ""; {
		end := strings.IndexAny(target, dividers)
		if end < 0 {
			end = len(target)
		}
		value := target[:end]
		if name, rest, named := strings.Cut(value, "="); named && !isToken(name) {
			if b, value = append(appendEscaped(b, name), '='), rest; input.IsSecretName(name) || nestsSecret(rest) {
				value = redacted
			}
		}
		if isToken(value) {
			value = redacted
		}
		if b, target = appendEscaped(b, value), target[end:]; target != "" {
			if b = append(b, target[0]); target[0] == '?' {
				dividers = "&"
			}
			target = target[1:]
		}
	}
	return b
}

// nestsSecret is true of a value, such as a URL to return to, that has a secret among pairs of its own.
func nestsSecret(value string) bool {
	if plain, err := url.QueryUnescape(value); err == nil {
		value = plain
	}
	return input.IsSecretName(value[:max(strings.LastIndexByte(value, '='), 0)])
}

// isToken is true of a JWT, and of a long run of letters and digits. UUIDs, 24-digit ids and slugs are shorter, or broken up.
func isToken(text string) bool {
	const shortest = 28
	if len(text) < shortest {
		return false
	}
	var run, digits, capitals int
	for _, c := range []byte(text) {
		switch run++; {
		case '0' <= c && c <= '9':
			digits++
		case 'A' <= c && c <= 'Z':
			capitals++
		case (c < 'a' || c > 'z') && c != '_':
			run, digits, capitals = 0, 0, 0
		}
		if run >= shortest && digits+capitals >= 3 && digits < run {
			return true
		}
	}
	return strings.Contains(text, "eyJ")
}
