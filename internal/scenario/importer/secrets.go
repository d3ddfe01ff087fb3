package importer

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/redact"
)

// secretVariables puts environment variables in the place of credentials.
type secretVariables struct {
	oneVisitor bool // whose requests each have its cookies a little different
	variables  []string
	names      map[string]string // of each secret's
}

var (
	word     = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+|\d+`)
	variable = regexp.MustCompile(`\benv\.(\w+)`)
	// queryItem finds one with the & after it. A value in it may have any character.
	queryItem = regexp.MustCompile("(" + markOpen + "[^" + markClose + "]*" + markClose + "|[^&])*&")
	jwt       = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]*`)

	// The patterns of labelled text have a name, and then pairs of a separator and a value, of which one matches.
	labelledValue = regexp.MustCompile(`(\$?[A-Za-z][\w-]*)(?:("?\s*[:=]\s*")((?:\\.|[^"\\])+)|("?\s*[:=]\s*|"\r?\n\r?\n)([^\s"&<;,(){}]+))`)
	// In prose and in GraphQL, a name and a colon are followed by much that is no value.
	labelledLiteral = regexp.MustCompile(`(\$?[A-Za-z][\w-]*)(?:("?\s*[:=]\s*")((?:\\.|[^"\\])+)|(=)([^\s"&<;,(){}?]+))`)
	labelledLine    = regexp.MustCompile(`(?m)^([A-Za-z][\w-]*)(\s*[:=] *)([^\r\n"&]+)$`)
	labelledElement = regexp.MustCompile(`([A-Za-z][\w-]*)(?:((?: [^<>]*)?><!\[CDATA\[)([^\]]+)|((?: [^<>]*[^<>/])? *>)([^<\s][^<]*))`)
	urlPassword     = regexp.MustCompile(`(\w://[^\s/:@]*:)([^\s/@]+)@`)
	labelledSegment = regexp.MustCompile(`(;[\w-]+)(=)([^;/]+)`)

	passwordWord = regexp.MustCompile(`passw(or)?d|passphrase|^(pass|pwd|pw|passcode)$`)
	// secretEnd matches the end of a credential's name, which has its words joined by underscores.
	secretEnd = regexp.MustCompile(`(secrets?|token|credentials?|sessionid|sessid|apikeys?)$|` +
		`(^|_)(authorization|jwt|bearer|session_id|cookie|csrf|xsrf|otp|totp|pin|cvv|cvc)$|` +
		`(api|access|secret|private|auth|license|subscription|app|client|functions|session|master|admin|signing|encryption)_keys?$`)
	// doubtfulEnd matches that of a name that ordinary values have too.
	doubtfulEnd = regexp.MustCompile(`(^|_)(auth|session|sid|signature|sig)$`)
	// positionToken matches the names of tokens that only mark a place or a request.
	positionToken = regexp.MustCompile(`(page|next|continuation|pagination|sync|cursor|idempotency|max|stop|eos)_?token$`)
	// currencySymbol matches the value of a token that is a kind of money, such as ETH.
	currencySymbol = regexp.MustCompile(`^[A-Z]{3,4}$`)
)

// wordsOf splits a name at its capitals and separators, into lower case.
func wordsOf(name string) []string {
	words := word.FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

// isPasswordName is true of password and new_password2, and not of passport or password_hint.
func isPasswordName(name string) bool {
	words := slices.DeleteFunc(wordsOf(name), func(w string) bool {
		return isNumber(w) || w == "confirm" || w == "confirmation" || w == "again" || w == "repeat"
	})
	return len(words) > 0 && passwordWord.MatchString(words[len(words)-1])
}

// isCredential goes by a name that plainly says so, or by one that may and a value that is random.
func isCredential(name, value string) bool {
	if value == "true" || value == "false" || value == "null" {
		return false
	}
	joined := strings.Join(slices.DeleteFunc(wordsOf(name), isNumber), "_")
	isCurrency := strings.HasSuffix(joined, "token") && currencySymbol.MatchString(value)
	if positionToken.MatchString(joined) || strings.Contains(joined, "idempotency") || isCurrency {
		return false
	}
	const shortestDoubtful, longestWord = 6, 11
	isNoWord := len(value) > longestWord || len(value) >= shortestDoubtful && strings.ContainsAny(value, digits+":")
	isUnusual := value == "" || isToken(value) || isNoWord && !strings.Contains(value, " ")
	isNamed := isPasswordName(name) || secretEnd.MatchString(joined) || doubtfulEnd.MatchString(joined) && isUnusual
	return isNamed || redact.IsSecretName(name) && redact.HasToken(value) || jwt.MatchString(value)
}

// note keeps the names of the variables in a value's source.
func (v *secretVariables) note(source string) {
	for _, m := range variable.FindAllStringSubmatch(source, -1) {
		if !slices.Contains(v.variables, m[1]) {
			v.variables = append(v.variables, m[1])
		}
	}
}

func variableName(name string) string {
	name = strings.ToUpper(strings.Trim(notAlphanumeric.ReplaceAllString(strings.ToLower(name), "_"), "_"))
	name = strings.TrimPrefix(name, "X_")
	if name == "" || name[0] <= '9' || name == "PWD" {
		return "SECRET_" + name
	}
	return name
}

// hide returns the mark of a variable for the secret. Equal secrets share one.
func (v *secretVariables) hide(name, secret string) string {
	isVariable := strings.HasPrefix(secret, markOpen) && strings.HasSuffix(secret, markClose)
	// A token that a response gave may have a label around it.
	isSaved := hasMark(secret) && !variable.MatchString(secret) && !redact.HasToken(withoutValues(secret))
	if secret == "" || isVariable || isSaved {
		return secret
	}
	if v.names == nil {
		v.names = map[string]string{}
	}
	if v.names[secret] == "" {
		chosen := variableName(name)
		for n := 2; slices.Contains(v.variables, chosen); n++ {
			chosen = fmt.Sprint(variableName(name), "_", n)
		}
		v.names[secret] = chosen
		v.variables = append(v.variables, chosen)
	}
	return marked("env." + v.names[secret])
}

func (v *secretVariables) field(name, value string) string {
	if isCredential(name, value) {
		return v.hide(name, value)
	}
	return value
}

// basic takes "user:password". An empty password, as with an API key for a name, stays empty.
func (v *secretVariables) basic(both string) string {
	user, password, hasPassword := strings.Cut(both, ":")
	if !hasPassword {
		password = marked("env.BASIC_PASSWORD")
	}
	argument := func(name, value string) string {
		if value == "" {
			return `""`
		}
		if !isOneMark(value) {
			value = v.hide(name, withoutMarks(value))
		}
		return withoutMarks(value)
	}
	return marked("basic " + argument("BASIC_USER", user) + " " + argument("BASIC_PASSWORD", password))
}

func (v *secretVariables) header(h pair) string {
	scheme, rest, hasScheme := strings.Cut(h.value, " ")
	switch name := strings.ToLower(h.name); {
	case isOneMark(h.value):
		return h.value
	case name == "cookie":
		return v.cookies(h.value)
	case strings.HasSuffix(name, "authorization") && strings.EqualFold(scheme, "basic"):
		return scheme + " " + v.hide("BASIC_AUTH", rest)
	case strings.HasSuffix(name, "authorization") && hasScheme && !hasMark(scheme):
		return scheme + " " + v.hide("TOKEN", rest)
	case name == "referer" && v.oneVisitor:
		return h.value[:strings.IndexAny(h.value+"?", "?#")]
	case name == "referer":
		address, _, _ := strings.Cut(h.value, "#")
		return v.target(address)
	}
	return v.field(h.name, h.value)
}

// preferenceName matches the names of cookies that hold a setting. Any other cookie may be a session, whatever its
// name.
var preferenceName = regexp.MustCompile(`(^|_)(lang|language|locale|theme|currency|country|region|tz|timezone|consent)$`)

func isPreference(name, value string) bool {
	return preferenceName.MatchString(strings.Join(wordsOf(name), "_")) && !isToken(value)
}

// cookies hides a whole Cookie header, unless every cookie in it is a setting or a variable already.
func (v *secretVariables) cookies(line string) string {
	for item := range strings.SplitSeq(line, ";") {
		name, value, _ := strings.Cut(item, "=")
		if !isOneMark(value) && !isPreference(name, value) {
			if v.oneVisitor {
				line = "\x00cookie"
			}
			return v.hide("COOKIE", line)
		}
	}
	return line
}

// target hides the credentials in a URL's path and query.
func (v *secretVariables) target(target string) string {
	const shortestKey = 12
	path, query, hasQuery := strings.Cut(target, "?")
	path = v.labelled(labelledSegment, path)
	path = jwt.ReplaceAllStringFunc(path, func(token string) string { return v.hide("TOKEN", token) })
	if !hasQuery {
		return path
	}
	items := queryItem.FindAllString(query+"&", -1)
	for i, item := range items {
		item = strings.TrimSuffix(item, "&")
		items[i] = item
		name, value, _ := strings.Cut(item, "=")
		if plain, err := url.QueryUnescape(value); err == nil {
			value = plain
		}
		hidden := v.nested(name, value)
		if name == "key" && len(value) >= shortestKey {
			hidden = v.hide(name, hidden)
		}
		if hidden != value {
			items[i] = name + "=" + escapeText(hidden, url.QueryEscape)
		}
	}
	return path + "?" + strings.Join(items, "&")
}

// loose hides what is labelled as a credential in a body of any form.
func (v *secretVariables) loose(text string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "<") {
		text = v.labelled(labelledElement, text)
	}
	return v.inURLs(v.labelled(labelledValue, v.labelled(labelledLine, text)))
}

// rawForm hides the credentials of a form that has to be sent byte for byte, since it lacks some escapes.
func (v *secretVariables) rawForm(text string) string {
	items := strings.Split(text, "&")
	for i, item := range items {
		name, value, _ := strings.Cut(item, "=")
		line, _, _ := strings.Cut(value, "\n")
		if line != "" && !strings.ContainsAny(name, " \t\n<{\"") && isCredential(unescapedPath(name), line) {
			items[i] = name + "=" + v.hide(unescapedPath(name), line) + value[len(line):]
		}
	}
	return strings.Join(items, "&")
}

// nested is field for a value that may itself hold JSON, a query or a URL with a credential in it.
func (v *secretVariables) nested(name, value string) string {
	value = v.field(name, value)
	if isOneMark(value) {
		return value
	}
	return v.inURLs(v.labelled(labelledLiteral, value))
}

func (v *secretVariables) inURLs(text string) string {
	return urlPassword.ReplaceAllStringFunc(text, func(match string) string {
		m := urlPassword.FindStringSubmatch(match)
		return m[1] + v.hide("URL_PASSWORD", m[2]) + "@"
	})
}

func (v *secretVariables) labelled(pattern *regexp.Regexp, text string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		m := pattern.FindStringSubmatch(match)
		name := m[1]
		// These are GraphQL's variables, and their types.
		if strings.HasPrefix(name, "$") && !strings.HasSuffix(m[2], `"`) || strings.HasPrefix(m[len(m)-1], "$") {
			return match
		}
		whole := name
		for pair := range slices.Chunk(m[2:], 2) {
			whole += pair[0] + v.field(name, pair[1])
		}
		return whole
	})
}
