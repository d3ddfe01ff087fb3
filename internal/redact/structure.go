package redact

import (
	"regexp"
	"strings"
)

// textKind says how much is known about where a secret in a text ends.
type textKind int

const (
	// freeText is a log, a response or an error. A secret in it most likely ends with its word.
	freeText textKind = iota
	// oneValue is an argument or the value of a variable. A secret in it may have spaces and quotes.
	oneValue
)

// maxCredential bounds how far the end of a password with spaces in it is looked for, which keeps the work linear.
const maxCredential = 256

// appendStructured appends the spans of text that their place shows to be secrets.
func appendStructured(spans []span, text string, kind textKind) []span {
	spans = appendURLCredentials(spans, text, kind)
	spans = appendDSNPasswords(spans, text, kind)
	spans = appendOraclePasswords(spans, text)
	spans = appendSettings(spans, text, kind)
	spans = appendFlags(spans, text)
	return appendAuthorizations(spans, text, kind)
}

func isSpace(c byte) bool  { return c == ' ' || c == '\t' }
func isInLine(c byte) bool { return c != '\n' && c != '\r' }
func isInWord(c byte) bool { return c > ' ' && c != '"' && c != '`' }

// restOfLine is the text from start to the end of its line, cut at maxCredential.
func restOfLine(text string, start int) string {
	text = text[start:min(start+maxCredential, len(text))]
	return text[:skip(text, 0, isInLine)]
}

var (
	// webSchemes are those whose paths and queries often have an @ in them.
	webSchemes = strings.Fields("http https ws wss grpc grpcs h2c file docker oci")
	// accountSchemes are those in which a user with no password is an account's name, and not a token.
	accountSchemes = strings.Fields("postgres postgresql mysql mariadb sqlserver cockroachdb ssh sftp ftp")

	nextURL     = regexp.MustCompile(`[,;\s]\s*[A-Za-z][\w+.-]*://`)
	hostAndPort = regexp.MustCompile(`^([\w.-]*|\[[\w:.%]+\])(:\d{0,5})?(,[\w.:-]+)*([/?#]|[\\'.,;:)\]}>]*$)`)
	// hostThenQuery matches from the @ before a host to its query, where another @ would be no part of a password.
	hostThenQuery = regexp.MustCompile(`(^|@)[\w.:,\[\]-]+/[\w./-]*\?\w+=`)
	// surelyHost matches an @ and a host with a port, a path or a domain.
	surelyHost = regexp.MustCompile(`@([\w-]+([:/]|\.\w)|\[)`)
)

// appendURLCredentials appends the password of each URL, or its user if that stands alone as a token does. It does not
// use net/url, since people leave slashes, spaces and the like in a password unescaped, and the service then logs it.
func appendURLCredentials(spans []span, text string, kind textKind) []span {
	for start := 0; ; {
		found := strings.Index(text[start:], "://")
		if found < 0 {
			return spans
		}
		scheme := text[skipBack(text, start+found, isAlphanumeric) : start+found]
		start += found + len("://")
		userinfo := userinfoOf(scheme, text[start:], kind)
		user, password, _ := strings.Cut(userinfo, ":")
		switch {
		case password != "":
			spans = append(spans, span{start + len(user) + 1, start + len(userinfo)})
		case user != "" && !isOneOf(scheme, accountSchemes):
			spans = append(spans, span{start, start + len(user)})
		}
	}
}

// userinfoOf returns what comes before the host in the text that follows "scheme://".
func userinfoOf(scheme, rest string, kind textKind) string {
	const maxUserinfo = 4096 // which leaves room for a cloud's signed token
	rest = rest[:min(len(rest), maxUserinfo)]
	if next := strings.Index(rest, "://"); next >= 0 {
		if found := nextURL.FindStringIndex(rest[:next+len("://")]); found != nil {
			rest = rest[:found[0]]
		} else if isOneOf(scheme, webSchemes) {
			rest = rest[:next]
		}
	}
	word := rest[:skip(rest, 0, isInWord)]
	startsWithHost := hostAndPort.MatchString(word)
	if startsWithHost && isOneOf(scheme, webSchemes) {
		return ""
	}
	if kind == oneValue {
		return rest[:max(lastAt(rest), 0)]
	}
	at := lastAt(word)
	isComplete := at >= 0 && surelyHost.MatchString(word[at:])
	if !isComplete && !startsWithHost && strings.Contains(word, ":") {
		// The password may go on after a space or a quote.
		line := restOfLine(rest, 0)
		if found := surelyHost.FindStringIndex(line); found != nil {
			at = lastAt(line[:skip(line, found[0], isInWord)])
		} else if at < 0 {
			at = strings.IndexByte(line, '@')
		}
	}
	return rest[:max(at, 0)]
}

// lastAt returns the index of the last @ that may end a URL's userinfo, or -1.
func lastAt(text string) int {
	if found := hostThenQuery.FindStringIndex(text); found != nil {
		text = text[:found[1]]
	}
	return strings.LastIndexByte(text, '@')
}

var (
	// mysqlAddress matches what follows the password in a data source name of go-sql-driver/mysql.
	mysqlAddress = regexp.MustCompile(`^@([\w-]+\(|/|tcp/)`)
	// userAndColon matches a user's name and the colon after it, but not a scheme or a label such as "error: ".
	userAndColon = regexp.MustCompile(`(?:^|[\s="'` + "`" + `(\[{])(\d*[A-Za-z_][\w.@-]*):(?:[^\s/]|/[^/])`)
)

// appendDSNPasswords appends the password in each user:password@address that has no scheme.
func appendDSNPasswords(spans []span, text string, kind textKind) []span {
	for at := range len(text) {
		if text[at] != '@' {
			continue
		}
		from := max(at-maxCredential, 0)
		before := text[from:at]
		isMySQL := mysqlAddress.MatchString(restOfLine(text, at))
		start := -1
		switch {
		case isMySQL && kind == oneValue:
			start = passwordStart(before, 0)
		case isMySQL:
			start = nearestPasswordStart(before)
		case at+1 < len(text) && isNameByte(text[at+1]):
			start = passwordStart(before, skipBack(before, len(before), isInWord))
		}
		if start >= 0 {
			spans = append(spans, span{from + start, at})
		}
	}
	return spans
}

// passwordStart returns the index after the first "user:" in text from start on, or -1. A URL has none, since
// appendURLCredentials deals with it.
func passwordStart(text string, start int) int {
	found := userAndColon.FindStringSubmatchIndex(text[start:])
	if found == nil {
		return -1
	}
	user := span{start + found[2], start + found[3]}
	if user.of(text) == "mailto" || strings.Contains(text[start:], "://") {
		return -1
	}
	return user.end + 1
}

// nearestPasswordStart is passwordStart for the last word in the last line of text that has a user in it.
func nearestPasswordStart(text string) int {
	lineStart := skipBack(text, len(text), isInLine)
	for end := len(text); end >= lineStart; {
		wordStart := skipBack(text, end, isInWord)
		if strings.Contains(text[wordStart:end], ":") {
			if start := passwordStart(text, wordStart); start >= 0 {
				return start
			}
		}
		end = wordStart - 1
	}
	return -1
}

var (
	authorizationSchemes = newPrefixSet("bearer ", "basic ")
	// proseWords follow "bearer", a flag or a label in a sentence or a usage message, where a secret would stand.
	proseWords = strings.Fields(`and auth authentication bool duration error expired flag for int invalid is malformed
		missing must not or realm scheme string the token tokens unexpected value was`)
)

// appendAuthorizations appends what follows each Bearer or Basic.
func appendAuthorizations(spans []span, text string, kind textKind) []span {
	for i := range len(text) {
		length := authorizationSchemes.match(text[i:])
		if length == 0 || i > 0 && isLetter(text[i-1]) {
			continue
		}
		start := skip(text, i+length, isSpace)
		credential := span{start, skip(text, start, isToken68Byte)}
		if kind == oneValue {
			credential.end = skip(text, credential.end, func(c byte) bool { return isInWord(c) && c != '\'' })
		}
		value := credential.of(text)
		isBasic := length == len("basic ")
		isProse := isOneOf(strings.TrimRight(value, ".="), proseWords) || isBasic && isPlainWord(value)
		if kind == oneValue || !isProse && !strings.HasPrefix(value, "realm=") {
			spans = append(spans, credential)
		}
	}
	return spans
}

// isToken68Byte allows what RFC 9110 does in a credential, and the signs that some servers' tokens have besides.
func isToken68Byte(c byte) bool { return isNameByte(c) || strings.IndexByte("~+/=:|!#@*", c) >= 0 }

// isPlainWord reports whether text is a word as a sentence would have it.
func isPlainWord(text string) bool {
	text = strings.TrimRight(text, ".:!")
	return text == "" || isLetter(text[0]) && all(text[1:], isLower)
}
