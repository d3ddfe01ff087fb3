package scenario

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/input"
)

const redacted = "REDACTED"

var secretWords = strings.Join(input.SecretWords, "|")

var (
	// secretPair finds name=value and "name": "value" in free text.
	secretPair = regexp.MustCompile(`(?i)((?:` + secretWords + `)[\w-]*["']?\s*[:=]\s*)("(?:[^"\\]|\\.)*"?|[^\s,&;}]+)`)
	queryPair  = regexp.MustCompile(`[^&;]+`)
	pathSecret = regexp.MustCompile(`(?i)(;[\w-]*(?:` + secretWords + `)[\w-]*=)[^;/]*`)
	// opaqueRun is long enough to be a token, whatever it is called.
	opaqueRun = regexp.MustCompile(`[A-Za-z0-9_+=.~%-]{20,}`)

	publicHeaders = []string{"accept", "accept-encoding", "accept-language", "cache-control", "connection", "content-type", "host", "transfer-encoding", "user-agent"}
)

// RedactURL prints u without its credentials: the user and password, query
// values with a name that suggests a secret, and whatever looks like a token.
func RedactURL(u *url.URL) string {
	if u.User != nil {
		return u.Scheme + "://" + redacted + "@" + u.Host + RedactTarget(requestTarget(u))
	}
	return u.Scheme + "://" + u.Host + RedactTarget(requestTarget(u))
}

// LooksLikeToken reports whether text has a long run that mixes letters and digits.
func LooksLikeToken(text string) bool { return redactOpaque(text) != text }

// RedactTarget is RedactURL for a path and query.
func RedactTarget(target string) string { return redactTarget(target, redactOpaque) }

func redactTarget(target string, opaque func(string) string) string {
	path, query, hasQuery := strings.Cut(target, "?")
	shown := opaque(pathSecret.ReplaceAllString(path, "${1}"+redacted))
	if hasQuery {
		shown += "?" + queryPair.ReplaceAllStringFunc(query, func(pair string) string {
			name, value, hasValue := strings.Cut(pair, "=")
			switch {
			case !hasValue:
				return opaque(pair)
			case input.IsSecretName(name):
				return name + "=" + redacted
			}
			return name + "=" + opaque(value)
		})
	}
	return shown
}

// redactOpaque hides long runs that mix letters and digits.
func redactOpaque(text string) string {
	return opaqueRun.ReplaceAllStringFunc(text, func(run string) string {
		digits := len(run) - len(strings.Map(dropDigit, run))
		if digits < 3 || digits == len(run) {
			return run
		}
		return redacted
	})
}

var plainID = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|brunt-sent-\d+|%[0-9a-f]{2}`)

// redactAllButIDs leaves UUIDs, stamps and escaped text, which a dry run is there to show.
func redactAllButIDs(text string) string {
	return opaqueRun.ReplaceAllStringFunc(text, func(run string) string {
		if LooksLikeToken(plainID.ReplaceAllString(run, "")) {
			return redacted
		}
		return run
	})
}

func dropDigit(r rune) rune {
	if '0' <= r && r <= '9' {
		return -1
	}
	return r
}

// RedactedHeaders lists the user's headers, with the values of all but a few
// well-known ones hidden.
func (r Request) RedactedHeaders() []string {
	var lines []string
	for _, f := range r.Headers {
		if !slices.Contains(publicHeaders, strings.ToLower(f.Name)) {
			f.Value = redacted
		}
		lines = append(lines, f.Name+": "+f.Value)
	}
	return lines
}

// RedactHead joins a request's first line, "METHOD target", and its headers.
func (r Request) RedactHead(lines []string) string {
	var shown strings.Builder
	for i, line := range lines {
		name, value, _ := strings.Cut(line, " ")
		switch bare := strings.ToLower(strings.TrimSuffix(name, ":")); {
		case i == 0:
			value = redactTarget(redactAllForms(value, r.Secrets), redactAllButIDs)
		case input.IsSecretName(bare) && !strings.HasPrefix(bare, "sec-"):
			value = redacted
		case !slices.Contains(publicHeaders, bare):
			value = r.RedactExchange(value)
		}
		shown.WriteString(name + " " + value + "\n")
	}
	return shown.String()
}

// RedactReply hides, in text from the server, any credential of r's that it
// echoes and anything that is labelled or shaped like a secret.
func (r Request) RedactReply(text string) string { return redactOpaque(r.redactKnown(text)) }

// RedactExchange is RedactReply for text that is shown and never stored.
func (r Request) RedactExchange(text string) string { return redactAllButIDs(r.redactKnown(text)) }

func (r Request) redactKnown(text string) string {
	secrets := slices.Clone(r.Secrets)
	for _, f := range r.fields("", true) {
		if !slices.Contains(publicHeaders, strings.ToLower(f.Name)) {
			secrets = append(secrets, strings.FieldsFunc(f.Value, func(r rune) bool { return r == ' ' || r == ';' || r == '=' })...)
		}
	}
	for name, values := range r.URL.Query() {
		if input.IsSecretName(name) {
			secrets = append(secrets, values...)
		}
	}
	if password, given := r.URL.User.Password(); given {
		secrets = append(secrets, password)
	}
	return secretPair.ReplaceAllString(basicValue.ReplaceAllString(redactAllForms(text, secrets), "${1}"+redacted), "${1}"+redacted)
}

var basicValue = regexp.MustCompile(`(\bBasic )[A-Za-z0-9+/]{8,}=*`)

// redactAllForms hides secrets as they are, and as a URL or JSON has them.
func redactAllForms(text string, secrets []string) string {
	for _, secret := range secrets {
		if len(secret) < 4 {
			continue
		}
		inJSON, _ := json.Marshal(secret)
		inQuery := url.QueryEscape(secret)
		for _, form := range []string{secret, inQuery, strings.ReplaceAll(inQuery, "+", "%20"), string(inJSON[1 : len(inJSON)-1]), strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(secret)} {
			text = strings.ReplaceAll(text, form, redacted)
		}
	}
	return text
}

var urlPassword = regexp.MustCompile(`([^\s:/@=]*:)[^\s:/@]+@`)

// RedactOutput is RedactReply for a service that we started: it also hides
// passwords in URLs and data source names, and the secrets in its arguments
// and environment.
func (r Request) RedactOutput(text string, arguments, environment []string) string {
	return r.RedactReply(RedactValues(text, arguments, environment))
}

// RedactValues is the part of RedactOutput that goes by the values alone, for
// text in which a name such as SESSION_POOL=10 labels no secret.
func RedactValues(text string, arguments, environment []string) string {
	var secrets []string
	for i, setting := range slices.Concat(arguments, environment) {
		name, value, joined := strings.Cut(setting, "=")
		if !joined && strings.HasPrefix(name, "-") && i+1 < len(arguments) && !strings.HasPrefix(arguments[i+1], "-") {
			value = arguments[i+1]
		}
		// A short value, such as "true", would be found where it is no secret.
		if input.IsSecretName(name) && name != "PWD" && name != "OLDPWD" && (len(value) >= 6 || i < len(arguments) && len(value) >= 3) {
			secrets = append(secrets, value, redacted)
		}
	}
	text = strings.NewReplacer(secrets...).Replace(text)
	return redactOpaque(urlPassword.ReplaceAllString(text, "${1}"+redacted+"@"))
}
