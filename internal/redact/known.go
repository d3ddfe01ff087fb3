package redact

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// minEmbeddedLength is the shortest secret that is hidden within a longer word too.
	minEmbeddedLength = 6
	// minSplitLength is the shortest secret that is looked for in two parts.
	minSplitLength = 8
	// maxInterruption is how much other output may come between the two parts of a secret.
	maxInterruption = 4096
)

// appendKnown appends the spans of text that are known secrets.
func (s *Secrets) appendKnown(spans []span, text string) []span {
	for _, secret := range s.values {
		spans = appendOccurrences(spans, text, secret)
		if len(secret) >= minSplitLength {
			spans = appendSplitOccurrences(spans, text, secret)
		}
	}
	return spans
}

// appendOccurrences finds a secret as it is, and with any of its characters escaped as in a URL, JSON or Go.
func appendOccurrences(spans []span, text, secret string) []span {
	for start := 0; start < len(text); start++ {
		if c := text[start]; c != secret[0] && c != '%' && c != '\\' {
			continue
		}
		found := span{start, start + matchLength(text[start:], secret)}
		if found.end > start && (len(secret) >= minEmbeddedLength || standsAlone(text, found)) {
			spans = append(spans, found)
			start = found.end - 1
		}
	}
	return spans
}

// standsAlone reports whether the span is not part of a longer word.
func standsAlone(text string, s span) bool {
	_, followsEscape := percentEscape(text[max(s.start-len("%20"), 0):s.start])
	startsWord := s.start == 0 || !isAlphanumeric(text[s.start-1]) || followsEscape
	return startsWord && (s.end == len(text) || !isAlphanumeric(text[s.end]))
}

// matchLength returns the length of the spelling of secret that text starts with, or zero.
func matchLength(text, secret string) int {
	if strings.HasPrefix(text, secret) {
		return len(secret)
	}
	length := 0
	for secret != "" {
		decoded, width := firstEscape(text[length:])
		switch {
		case width > 0 && strings.HasPrefix(secret, decoded):
			length, secret = length+width, secret[len(decoded):]
		case length < len(text) && text[length] == secret[0]:
			length, secret = length+1, secret[1:]
		default:
			return 0
		}
	}
	return length
}

// firstEscape decodes the escape that text starts with. The width is zero if there is none.
func firstEscape(text string) (decoded string, width int) {
	if c, isEscape := percentEscape(text); isEscape {
		return string([]byte{c}), len("%20")
	}
	if strings.HasPrefix(text, "+") {
		return " ", 1
	}
	if len(text) < 2 || text[0] != '\\' {
		return "", 0
	}
	if text[1] == '/' || text[1] == '\'' {
		return text[1:2], 2
	}
	r, _, rest, err := strconv.UnquoteChar(text, '"')
	if err != nil {
		return "", 0
	}
	return string(utf8.AppendRune(nil, r)), len(text) - len(rest)
}

// appendSplitOccurrences finds a secret that was written in two parts, with whole lines from another writer between
// them. The collector's trace does that to a service's output, and so do its own stdout and stderr, which share a pipe.
func appendSplitOccurrences(spans []span, text, secret string) []span {
	lineStart := 0
	for line := range strings.Lines(text) {
		from := max(lineStart-maxInterruption, 0)
		for cut := 1; cut < len(secret); cut++ {
			if line[0] != secret[cut] || !strings.HasPrefix(line, secret[cut:]) {
				continue
			}
			first := strings.LastIndex(text[from:lineStart], secret[:cut])
			if first >= 0 && !strings.HasPrefix(text[from+first:], secret) {
				spans = append(spans, span{from + first, from + first + cut})
				spans = append(spans, span{lineStart, lineStart + len(secret) - cut})
			}
		}
		lineStart += len(line)
	}
	return spans
}
