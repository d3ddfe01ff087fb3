package importer

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/redact"
)

// vault puts environment variables in the place of credentials.
type vault struct {
	oneVisitor bool // whose requests each have its cookies a little different
	variables  []string
	names      map[string]string // of each secret's
}

var (
	notOfAName = regexp.MustCompile(`[^A-Z0-9]+`)
	variable   = regexp.MustCompile(`\benv\.(\w+)`)
	// innocent names look like a secret's, and are none.
	innocent  = regexp.MustCompile(`(?i)keyword|author($|[^i])|authority|passenger|design|assign|signup|signal|^key$|^code$|sort_?key|^keys$|max_?tokens|page_?token|idempotency`)
	jwt       = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]*`)
	named     = regexp.MustCompile(`([A-Za-z][\w-]*)(?:("?\s*[:=]\s*")([^"]+)|("?\s*[:=]\s*|>|"\r?\n\r?\n)([^\s"&<;,(){}]+))`)
	namedLine = regexp.MustCompile(`(?m)^([A-Za-z][\w-]*)(\s*[:=] *)([^\r\n"&]+)$`)
	pathField = regexp.MustCompile(`(;[\w-]+)(=)([^;/]+)`)
)

// note keeps the names of the variables in a value's source.
func (v *vault) note(source string) {
	for _, m := range variable.FindAllStringSubmatch(source, -1) {
		if !slices.Contains(v.variables, m[1]) {
			v.variables = append(v.variables, m[1])
		}
	}
}

func variableName(name string) string {
	name = strings.Trim(notOfAName.ReplaceAllString(strings.ToUpper(name), "_"), "_")
	if name = strings.TrimPrefix(name, "X_"); name == "" || name[0] <= '9' || name == "PWD" {
		return "SECRET_" + name
	}
	return name
}

// hide returns the mark of a variable for the secret. Equal secrets share one.
func (v *vault) hide(name, secret string) string {
	if secret == "" || strings.HasPrefix(secret, markOpen) && strings.HasSuffix(secret, markClose) {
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
		v.names[secret], v.variables = chosen, append(v.variables, chosen)
	}
	return marked("env." + v.names[secret])
}

func isCredential(name, value string) bool {
	return redact.IsSecretName(name) && (!innocent.MatchString(name) || redact.HasToken(value)) || jwt.MatchString(value)
}

func (v *vault) field(name, value string) string {
	if isCredential(name, value) {
		return v.hide(name, value)
	}
	return value
}

func (v *vault) fields(all []pair) (hidden []pair) {
	for _, p := range all {
		hidden = append(hidden, pair{p.name, v.field(p.name, p.value)})
	}
	return hidden
}

// basic takes "user:password".
func (v *vault) basic(both string) string {
	user, password, _ := strings.Cut(both, ":")
	reference := func(name, value string) string {
		return strings.Trim(v.hide(name, value+map[bool]string{true: "\x00"}[value == ""]), markOpen+markClose)
	}
	return marked("basic " + reference("BASIC_USER", user) + " " + reference("BASIC_PASSWORD", password))
}

func (v *vault) header(h pair) string {
	scheme, rest, hasScheme := strings.Cut(h.value, " ")
	switch name := strings.ToLower(h.name); {
	case strings.HasPrefix(h.value, markOpen+"basic "):
		return h.value
	case name == "cookie" && v.oneVisitor:
		return v.hide("COOKIE", "\x00cookie")
	case name == "cookie":
		return v.hide("COOKIE", h.value)
	case strings.HasSuffix(name, "authorization") && hasScheme && !strings.Contains(scheme, markOpen):
		return scheme + " " + v.hide(map[bool]string{false: "TOKEN", true: "BASIC_AUTH"}[strings.EqualFold(scheme, "basic")], rest)
	case name == "referer":
		return h.value[:strings.IndexAny(h.value+"?", "?#")]
	}
	return v.field(h.name, h.value)
}

// target hides the credentials in a path and query.
func (v *vault) target(target string) string {
	path, query, hasQuery := strings.Cut(target, "?")
	if path = jwt.ReplaceAllStringFunc(v.labelled(pathField, path), func(token string) string { return v.hide("TOKEN", token) }); !hasQuery {
		return path
	}
	items := strings.Split(query, "&")
	for i, item := range items {
		name, value, _ := strings.Cut(item, "=")
		if plain, err := url.QueryUnescape(value); (isCredential(name, value) || name == "key" && len(value) >= 12) && value != "" {
			items[i] = name + "=" + v.hide(name, map[bool]string{true: plain, false: value}[err == nil])
		}
	}
	return path + "?" + strings.Join(items, "&")
}

// loose hides what is labelled as a credential in text of any form.
func (v *vault) loose(text string) string { return v.labelled(named, v.labelled(namedLine, text)) }

// labelled takes a pattern of a name, and of pairs of a separator and a value, of which one matches.
func (v *vault) labelled(pattern *regexp.Regexp, text string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		m := pattern.FindStringSubmatch(match)
		whole := m[1]
		for pair := range slices.Chunk(m[2:], 2) {
			whole += pair[0] + v.field(m[1], pair[1])
		}
		return whole
	})
}
