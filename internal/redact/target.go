package redact

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// Target hides the secrets in a path and query: the values whose names suggest one, the values that hold another URL's
// secrets, and whatever is shaped like a token.
func Target(target string) string { return new(Secrets).Target(target) }

// Target is the function [Target] with the known secrets hidden too.
func (s *Secrets) Target(target string) string { return s.hideInTarget(target, keepNoID) }

// ExchangeTarget is to [Secrets.Target] as [Secrets.Exchange] is to [Secrets.Text].
func (s *Secrets) ExchangeTarget(target string) string { return s.hideInTarget(target, keepUUID) }

func (s *Secrets) hideInTarget(target string, keep idPolicy) string {
	spans := s.appendKnown(nil, target)
	spans = appendParameters(spans, target)
	return hide(target, appendTokens(spans, target, keep))
}

// AppendLoggedTarget appends a path and query as [Target] shows them, but leaves the ids of records, without which an
// access log could not be replayed. It does not allocate for an ordinary target.
func AppendLoggedTarget(dst []byte, target string) []byte {
	var room [8]span
	spans := appendParameters(room[:0], target)
	return appendHidden(dst, target, appendTokens(spans, target, keepRecordID))
}

// capabilityWords name the links that give access to whoever has them.
var capabilityWords = newPrefixSet(
	"activat", "confirm", "hook", "invit", "magic", "recover", "reset", "share", "unsubscribe", "verif")

// keepRecordID keeps a UUID or a MongoDB ObjectId, unless the name before it indicates a secret or a secret link.
func keepRecordID(target string, id span) bool {
	const maxName = 64
	before := target[max(id.start-maxName, 0):max(id.start-1, 0)]
	name := before[skipBack(before, len(before), isNameByte):]
	for i := range len(name) {
		if capabilityWords.match(name[i:]) > 0 {
			return false
		}
	}
	if IsSecretName(name) {
		return false
	}
	namesRecord := strings.HasSuffix(name, "s") || strings.EqualFold(name[max(len(name)-2, 0):], "id")
	return isUUID(id.of(target)) || namesRecord && isObjectID(id.of(target))
}

// isObjectID reports whether text is 24 hexadecimal digits that begin with a Unix time from 2012 to 2037.
// One with no letter is far more likely to be a decimal token.
func isObjectID(text string) bool {
	return len(text) == 24 && all(text, isHex) && some(text, isLetter) && '5' <= text[0] && text[0] <= '7'
}

// appendParameters appends the secret values among the name=value pairs of a path and query.
func appendParameters(spans []span, target string) []span {
	pathEnd := strings.IndexByte(target, '?')
	if pathEnd < 0 {
		pathEnd = len(target)
	}
	spans = appendPairs(spans, target[:pathEnd], 0, '/')
	return appendPairs(spans, target, pathEnd+1, '&')
}

// appendPairs looks at the pairs from text[start] on. A semicolon may divide pairs, or be part of a secret, so a secret
// value runs to the next divider.
func appendPairs(spans []span, text string, start int, divider byte) []span {
	for start < len(text) {
		end := skip(text, start, func(c byte) bool { return c != divider && c != ';' })
		name, value, isPair := strings.Cut(text[start:end], "=")
		if isPair && (IsSecretName(name) || nestsSecret(value)) {
			end = skip(text, end, func(c byte) bool { return c != divider })
			spans = append(spans, span{start + len(name) + 1, end})
		}
		start = end + 1
	}
	return spans
}

// nestsSecret reports whether a value, such as a URL to return to, has a secret in a structure of its own. Any client
// of the gateway can have this run, so it makes one cheap pass where appendStructured would be more exact.
func nestsSecret(value string) bool {
	const maxEncodings = 2
	if all(value, isNameByte) {
		return false
	}
	for range maxEncodings {
		if decoded, err := url.QueryUnescape(value); err == nil {
			value = decoded
		}
	}
	for i := range len(value) {
		labelsValue := value[i] == '=' || value[i] == ':' && i > 0 && value[i-1] == '"'
		if !labelsValue {
			continue
		}
		nameEnd := skipBack(value, i, isQuoting)
		name := value[skipBack(value, nameEnd, isNameByte):nameEnd]
		if IsSecretName(name) && !matchesStatus(name, value[i:]) {
			return true
		}
	}
	return hasUserinfo(value) || isOracleLogin(value) || bearerScheme.match(value) > 0
}

// matchesStatus reports whether a name and the text after it select metrics by status, as code="500" does.
func matchesStatus(name, rest string) bool {
	return name == "code" && (strings.HasPrefix(rest, `="`) || strings.HasPrefix(rest, `=~`))
}

var bearerScheme = newPrefixSet("bearer ")

// hasUserinfo reports whether a value looks like a URL or a data source name with a user in it.
func hasUserinfo(value string) bool {
	scheme, rest, _ := strings.Cut(value, ":")
	if isOneOf(scheme, webSchemes) {
		rest = strings.TrimPrefix(rest, "//")
		authority, _, _ := strings.Cut(rest, "/")
		_, afterColon, _ := strings.Cut(authority, ":")
		if all(afterColon, isDigit) { // which is a port, and not the start of a password
			rest = authority
		}
	}
	return scheme != "mailto" && all(scheme, isSchemeByte) && strings.Contains(rest, "@")
}

func isSchemeByte(c byte) bool { return isNameByte(c) || c == '+' }

// WithoutURL unwraps an error of net/http's client, whose message has the URL in it.
func WithoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// nextServer matches the comma between two URLs. One with no scheme after it may be in a password.
var nextServer = regexp.MustCompile(`,\s*(\w+://)`)

// Servers removes the userinfo from each of a list of addresses with commas between them. They need no scheme.
func Servers(list string) string {
	list = strings.ReplaceAll(list, "\n", "")
	servers := strings.Split(nextServer.ReplaceAllString(list, "\n$1"), "\n")
	for i, server := range servers {
		at := strings.LastIndexByte(server, '@')
		if at < 0 {
			continue
		}
		scheme, _, hasScheme := strings.Cut(strings.TrimSpace(server[:at]), "://")
		servers[i] = server[at+1:]
		if hasScheme && all(scheme, isAlphanumeric) {
			servers[i] = scheme + "://" + servers[i]
		}
	}
	return strings.Join(servers, ",")
}
