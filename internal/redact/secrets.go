package redact

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// minSecretLength is the shortest secret that is looked for by value. A shorter one is hidden only by its place.
const minSecretLength = 3

// Secrets is a set of values to hide wherever they occur. The zero value is empty and ready to use. Methods that only
// hide may be called concurrently.
type Secrets struct{ values []string }

// Text hides the known secrets in free text, and those that their structure or shape gives away.
func (s *Secrets) Text(text string) string { return s.hideIn(text, keepFunction) }

// Exchange is Text for a request or response that is shown and never stored. It leaves UUIDs, which a dry run is there
// to show.
func (s *Secrets) Exchange(text string) string { return s.hideIn(text, keepUUID) }

func (s *Secrets) hideIn(text string, keep idPolicy) string {
	spans := s.appendKnown(nil, text)
	spans = appendStructured(spans, text, freeText)
	return hide(text, appendTokens(spans, text, keep))
}

// Add learns values that are secrets for certain.
func (s *Secrets) Add(values ...string) {
	for _, value := range values {
		// A log may put a prefix before each line of a key.
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			isArmor := strings.HasPrefix(line, "-----") && strings.HasSuffix(line, "-----")
			if len(line) >= minSecretLength && !isArmor && !slices.Contains(s.values, line) {
				s.values = append(s.values, line)
			}
		}
	}
}

// AddEnvironment learns the secrets that the names or the structure of NAME=VALUE settings show. It is for an
// environment that was inherited, most of which is harmless. For a variable that the user passed, see [InVariable].
func (s *Secrets) AddEnvironment(settings []string) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		s.Add(evidentSecrets(name, value)...)
	}
}

// InVariable returns the secrets in a variable that the user passed. Whatever its name, its value is taken for a
// secret unless it is plainly an ordinary setting, such as a number, a host or "production". Of a URL or a data source
// name, only the credentials are.
func InVariable(name, value string) []string {
	secrets := evidentSecrets(name, value)
	if len(secrets) == 0 && !strings.Contains(value, "://") && !isOrdinary(name, value) {
		return []string{value}
	}
	return secrets
}

// evidentSecrets returns the secrets that the name or the structure of a variable shows.
func evidentSecrets(name, value string) []string {
	secrets := valuesOf(value, appendStructured(nil, value, oneValue))
	isWorkingDirectory := (name == "PWD" || name == "OLDPWD") && strings.ContainsAny(value, `/\`)
	isLocationOnly := isLocation(value) && !passwordName.MatchString(name)
	if IsSecretName(name) && holdsSecret(name, value) && !isWorkingDirectory && !isLocationOnly {
		secrets = append(secrets, value)
		secrets = append(secrets, listedSecrets(value)...)
	}
	return secrets
}

// listedSecrets returns each of a list of keys with commas between them, since a service would log one alone.
func listedSecrets(list string) (secrets []string) {
	for item := range strings.SplitSeq(list, ",") {
		if item != list && len(item) >= minEmbeddedLength && !isOrdinary("", item) {
			secrets = append(secrets, item)
		}
	}
	return secrets
}

var unquoter = strings.NewReplacer(`\'`, `'`, `\"`, `"`, `\\`, `\`)

// valuesOf returns each span of text, as it is written and as a program would read it.
func valuesOf(text string, spans []span) (values []string) {
	for _, s := range spans {
		value := s.of(text)
		values = append(values, value, unquoter.Replace(value))
		if decoded, err := url.PathUnescape(value); err == nil {
			values = append(values, decoded, strings.ReplaceAll(decoded, "+", " "))
		}
	}
	return values
}

// publicHeaders never hold a secret.
var publicHeaders = strings.Fields(`accept accept-encoding accept-language cache-control connection content-length
	content-type host transfer-encoding user-agent`)

// IsPublicHeader reports whether a header is one of the few whose values may be stored.
func IsPublicHeader(name string) bool { return isOneOf(name, publicHeaders) }

// AddHeader learns the secrets in a header that the user passed: its value as for [InVariable], each cookie, and the
// credential after a scheme, with the password that is encoded in a Basic one.
func (s *Secrets) AddHeader(name, value string) {
	if IsPublicHeader(name) {
		return
	}
	s.Add(InVariable(name, value)...)
	if strings.EqualFold(name, "Cookie") {
		for cookie := range strings.SplitSeq(value, ";") {
			cookieName, cookieValue, _ := strings.Cut(strings.TrimSpace(cookie), "=")
			s.Add(InVariable(cookieName, strings.Trim(cookieValue, `"`))...)
		}
		return
	}
	scheme, credential, hasScheme := strings.Cut(value, " ")
	if !hasScheme || !IsSecretName(name) {
		return
	}
	s.Add(credential)
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(credential))
	if err == nil && strings.EqualFold(scheme, "Basic") {
		user, password, _ := strings.Cut(string(decoded), ":")
		s.addUserinfo(user, password)
	}
}

// AddURL learns the secrets in a URL's userinfo, and those that its parameters' names show.
func (s *Secrets) AddURL(u *url.URL) {
	if u.User != nil {
		password, _ := u.User.Password()
		s.addUserinfo(u.User.Username(), password)
	}
	target := u.RequestURI()
	s.Add(valuesOf(target, appendParameters(nil, target))...)
}

// addUserinfo takes a user with no password for a token.
func (s *Secrets) addUserinfo(user, password string) {
	if password == "" {
		s.Add(user)
	}
	s.Add(password)
}
