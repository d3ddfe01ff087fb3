package scenario

import (
	"net/url"
	"strings"

	"github.com/brunt-dev/brunt/internal/redact"
)

// KnownSecrets returns a new set of the secrets that r sends.
func (r Request) KnownSecrets() *redact.Secrets {
	secrets := new(redact.Secrets)
	secrets.Add(r.Secrets...)
	for _, f := range r.Headers {
		secrets.AddHeader(f.Name, f.Value)
	}
	if r.URL != nil {
		secrets.AddURL(r.URL)
	}
	if proxy := r.Dialing.Proxy; proxy != nil {
		secrets.Add(proxy.Password)
		secrets.AddHeader("Proxy-Authorization", proxy.Authorization)
	}
	return secrets
}

// ShownURL prints u without its userinfo, and without r's secrets or any others in its path and query.
func (r Request) ShownURL(u *url.URL) string {
	origin := u.Scheme + "://" + u.Host
	if u.User != nil {
		origin = u.Scheme + "://" + redact.Mark + "@" + u.Host
	}
	return origin + r.KnownSecrets().Target(requestTarget(u))
}

// ShownHeaders lists the user's headers, with the values of all but a few well-known ones hidden.
func (r Request) ShownHeaders() []string {
	var lines []string
	for _, f := range r.Headers {
		if !redact.IsPublicHeader(f.Name) {
			f.Value = redact.Mark
		}
		lines = append(lines, f.Name+": "+f.Value)
	}
	return lines
}

// ShownHead joins a request's first line, "METHOD target", and its header lines, without their secrets.
func (r Request) ShownHead(lines []string) string {
	secrets := r.KnownSecrets()
	var shown strings.Builder
	for i, line := range lines {
		label, value, _ := strings.Cut(line, " ")
		name := strings.ToLower(strings.TrimSuffix(label, ":"))
		switch {
		case i == 0:
			value = secrets.ExchangeTarget(value)
		case redact.IsSecretName(name) && !strings.HasPrefix(name, "sec-"):
			value = redact.Mark
		case !redact.IsPublicHeader(name):
			value = secrets.Exchange(value)
		}
		shown.WriteString(label + " " + value + "\n")
	}
	return shown.String()
}
