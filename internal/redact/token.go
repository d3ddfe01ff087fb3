package redact

import (
	"slices"
	"strings"
)

// Tokens are looked for at three sizes. A run is a stretch of the bytes that a token may have. Slashes, dots and tildes
// divide a run into segments, and hyphens, underscores and plus signs divide a segment into pieces. Nothing in this
// file allocates, since the gateway calls it for every line of its access log.

const (
	minTokenLength = 20
	uuidLength     = 36
)

// A text is random if it takes more bits for each byte than these. TestRandomTokensAreHidden and TestHarmlessTextStays
// hold them in place from the two sides.
const (
	oneCasePieceBits = 4.3 // letters of one case with no separator, which are seldom words at this length
	mixedCaseBits    = 5.7
	wordBits         = 4.8 // the upper bound for a segment that is a word
)

// HasToken reports whether text has something shaped like a token in it. A UUID counts as one.
func HasToken(text string) bool { return len(appendTokens(nil, text, keepNoID)) > 0 }

// idPolicy reports whether the span of text, which has the shape of a token, is an identifier that may be shown.
type idPolicy func(text string, id span) bool

func keepNoID(string, span) bool { return false }

func keepUUID(text string, id span) bool { return isUUID(id.of(text)) }

// keepFunction keeps the name of a function in a stack trace.
func keepFunction(text string, id span) bool {
	return strings.HasSuffix(text[:id.start], ".") && strings.HasPrefix(text[id.end:], "(")
}

// appendTokens appends the spans of text that are shaped like tokens.
func appendTokens(spans []span, text string, keep idPolicy) []span {
	for start := 0; start < len(text); {
		end := endOfRun(text, start)
		if end-start >= minTokenLength {
			spans = appendTokensOfRun(spans, text, span{start, end}, keep)
		}
		start = end + 1
		if _, isEscape := percentEscape(text[end:]); isEscape {
			start = end + len("%20")
		}
	}
	return spans
}

// endOfRun takes the escapes of base64's plus sign and slash for parts of a run.
func endOfRun(text string, i int) int {
	for i < len(text) {
		if isSegmentByte(text[i]) && text[i] != '%' || isDivider(text[i]) {
			i++
			continue
		}
		c, isEscape := percentEscape(text[i:])
		if !isEscape || c != '+' && c != '/' {
			break
		}
		i += len("%2F")
	}
	return i
}

func isDivider(c byte) bool { return c == '/' || c == '.' || c == '~' }

func isSegmentByte(c byte) bool {
	return isAlphanumeric(c) || c == '-' || c == '_' || c == '+' || c == '%'
}

// percentEscape decodes the escape, such as %2F, that text starts with.
func percentEscape(text string) (c byte, ok bool) {
	if len(text) < 3 || text[0] != '%' || !isHex(text[1]) || !isHex(text[2]) {
		return 0, false
	}
	return hexValue(text[1])<<4 | hexValue(text[2]), true
}

// appendTokensOfRun judges each segment alone, and each group of segments between two words together, since a token
// may have dividers in it.
func appendTokensOfRun(spans []span, text string, run span, keep idPolicy) []span {
	// A value that follows a name is no path, so what looks like a word in it may be chance.
	isValue := run.start > 0 && text[run.start-1] == '='
	if isValue && isDividedToken(run.of(text)) {
		return append(spans, run)
	}
	earlier := len(spans)
	spans = appendTokensBetweenWords(spans, text, run, keep, isWord)
	if !some(run.of(text), isUpper) {
		return spans
	}
	// A slash in base64 may cut off a few letters that read like a word by chance. So what lies between the tokens
	// that were found is judged again, with a stricter test of words.
	found := spans[earlier:]
	slices.SortFunc(found, compareStarts)
	start := run.start
	for _, token := range found {
		spans = appendTokensBetweenWords(spans, text, span{start, token.start}, keep, isSurelyWord)
		start = max(start, token.end+1)
	}
	return appendTokensBetweenWords(spans, text, span{start, run.end}, keep, isSurelyWord)
}

// appendTokensBetweenWords is appendTokensOfRun for one way to tell which segments are words.
func appendTokensBetweenWords(spans []span, text string, run span, keep idPolicy, isWord wordTest) []span {
	if run.end-run.start < minTokenLength {
		return spans
	}
	groupStart := run.start
	hasGroups := some(run.of(text), isUpper) // most paths have no capital, and so need not have their words scored
	for start := run.start; start < run.end; {
		segment := span{start, skip(text[:run.end], start, isSegmentByte)}
		isJWT := strings.Contains(segment.of(text), "eyJ") && strings.HasPrefix(text[segment.end:], ".")
		if isJWT {
			segment.end = skip(text, segment.end, isNameByte)
			spans = append(spans, segment)
		}
		start = segment.end + 1
		isToken := isRandomSegment(segment.of(text))
		isKept := isToken && keep(text, segment)
		if isToken && !isKept {
			spans = append(spans, segment)
		}
		if isKept || hasGroups && isWord(text, segment) {
			spans = appendDividedToken(spans, text, span{groupStart, segment.start})
			groupStart = segment.end
		}
	}
	return appendDividedToken(spans, text, span{groupStart, run.end})
}

// appendDividedToken appends a group of segments if it is a token. It leaves out what it can of a path such as /v1/.
func appendDividedToken(spans []span, text string, group span) []span {
	text = text[:group.end]
	for group.end-group.start > minTokenLength {
		next := skip(text, group.start, isLowerOrDigit)
		if next == group.end || !isDivider(text[next]) || group.end-next <= minTokenLength {
			break
		}
		group.start = next + 1
	}
	if group.end-group.start > minTokenLength && isDivider(text[group.end-1]) {
		group.end--
	}
	if isDividedToken(group.of(text)) {
		spans = append(spans, group)
	}
	return spans
}

func isLowerOrDigit(c byte) bool { return isLower(c) || isDigit(c) }

func isMixedCase(text string) bool { return some(text, isLower) && some(text, isUpper) }

func isDividedToken(text string) bool {
	if len(text) < minTokenLength || !some(text, isDivider) {
		return false
	}
	return isMixedCase(text) && max(bitsPerByte(text), bitsPerByte(trimPrefixes(text))) > mixedCaseBits
}

// wordTest reports whether a segment of text is a word or a name, and so no part of a token.
type wordTest func(text string, segment span) bool

// isWord reports whether a segment reads like a word or a name, and is too long for that to be likely by chance.
func isWord(text string, segment span) bool {
	const minLength, minMixedLength = 3, 8
	word := segment.of(text)
	if len(word) < minLength || len(word) < minMixedLength && !all(word, isLower) {
		return false
	}
	return bitsPerByte(word) <= wordBits || isEnglish(word)
}

// isSurelyWord is a stricter isWord. Base64 has no dots or tildes, so a word beside one is held to no more.
func isSurelyWord(text string, segment span) bool {
	const ampleLength = 8
	beside := text[max(segment.start-1, 0):min(segment.end+1, len(text))]
	// A token may begin within the segment, after a prefix such as sk_live_.
	last := span{max(skipBack(text, segment.end, isAlphanumeric), segment.start), segment.end}
	if last.end-last.start >= ampleLength || strings.ContainsAny(beside, ".~") {
		return isWord(text, segment)
	}
	return isEnglish(last.of(text))
}

// isRandomSegment also looks at each piece alone, since a token may come after a long, readable prefix.
func isRandomSegment(segment string) bool {
	if len(segment) < minTokenLength {
		return false
	}
	for start := 0; start < len(segment); {
		end := skip(segment, start, isAlphanumeric)
		if isRandomPiece(segment[start:end]) || isUUID(segment[start:min(start+uuidLength, len(segment))]) {
			return true
		}
		start = end + 1
	}
	if isMixedCase(segment) {
		core := trimPrefixes(segment)
		if bitsPerByte(segment) > mixedCaseBits || bitsPerByte(core) > mixedCaseBits {
			return true
		}
		return !isMixedCase(core) && isRandomOfOneCase(core)
	}
	return isRandomOfOneCase(segment)
}

// trimPrefixes removes lowercase pieces, such as those of sk_live_, for as long as a token could remain.
func trimPrefixes(segment string) string {
	for {
		end := skip(segment, 0, isLower)
		if len(segment)-end <= minTokenLength || isAlphanumeric(segment[end]) || isDivider(segment[end]) {
			return segment
		}
		segment = segment[end+1:]
	}
}

func isRandomPiece(piece string) bool {
	switch {
	case len(piece) < minTokenLength:
		return false
	case all(piece, isHex):
		return true
	case isMixedCase(piece):
		return bitsPerByte(piece) > mixedCaseBits
	}
	return bitsPerByte(piece) > oneCasePieceBits
}

func isUUID(text string) bool {
	const form = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
	if len(text) != len(form) {
		return false
	}
	for i := range len(form) {
		fits := form[i] == 'x' && isHex(text[i]) || form[i] == '-' && text[i] == '-'
		if !fits {
			return false
		}
	}
	return true
}
