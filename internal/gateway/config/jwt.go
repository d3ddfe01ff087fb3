package config

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/gateway/auth/jwk"
	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/wire/http1"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

var secretAlgorithms = []string{"HS256", "HS384", "HS512"}

var jwtKeys = []string{"jwks", "keys", "secret", "algorithms", "issuer", "audience", "leeway", "claims", "token_from"}

func (r *reader) jwt(e yamlfile.Entry) JWT {
	m := r.Mapping(e.Value, jwtKeys...)
	r.filled(m, "issuer", "audience", "algorithms", "token_from")
	v := m.Values
	j := JWT{
		Name:   r.name(e),
		JWKS:   value(r, v["jwks"], "", parseWebURL),
		Secret: r.secret(v["secret"]),
		Issuer: r.text(v["issuer"]),
		Leeway: r.durationOrNone(v["leeway"], 0),
	}
	for _, n := range r.List(v["keys"]) {
		text := r.file(n)
		_, err := jwk.ParseFile(text)
		r.Check(n, err)
		j.Keys = append(j.Keys, text)
	}
	kindsOfKey := min(len(j.JWKS), 1) + min(len(j.Keys), 1) + min(len(j.Secret), 1)
	if kindsOfKey != 1 {
		r.Fail(e.Key, "give one of jwks, keys and secret")
	}
	// A public key must never be taken for a shared secret.
	if j.Secret != "" {
		j.Algorithms = r.algorithms(v["algorithms"], secretAlgorithms)
	} else {
		j.Algorithms = r.algorithms(v["algorithms"], jwk.Algorithms)
	}
	for _, n := range r.List(v["audience"]) {
		j.Audience = append(j.Audience, r.text(n))
	}
	for _, claim := range r.Entries(v["claims"]) {
		j.Claims = append(j.Claims, ClaimHeader{claim.Key.Value, r.headerName(claim.Value)})
	}
	j.TokenFrom = r.tokenSources(v["token_from"], j.Claims)
	return j
}

// algorithms returns those that list names, or all that are possible if it names none.
func (r *reader) algorithms(list *yaml.Node, possible []string) (chosen []string) {
	for _, n := range r.List(list) {
		i := slices.IndexFunc(possible, func(known string) bool { return message.Equal(known, r.text(n)) })
		if i < 0 {
			r.Fail(n, "with this kind of key, the algorithms are %s", strings.Join(possible, ", "))
			continue
		}
		chosen = append(chosen, possible[i])
	}
	if chosen == nil {
		return possible
	}
	return chosen
}

func (r *reader) tokenSources(list *yaml.Node, claims []ClaimHeader) (sources []Key) {
	for _, n := range r.List(list) {
		source := value(r, n, Key{}, parseTokenSource)
		replacesIt := func(c ClaimHeader) bool { return message.Equal(c.Header, source.header()) }
		if slices.ContainsFunc(claims, replacesIt) {
			r.Fail(n, "that header is made from a claim, so a client's own is dropped")
		}
		sources = append(sources, source)
	}
	if sources == nil {
		return []Key{{Header, "Authorization"}}
	}
	return sources
}

func parseTokenSource(text string) (Key, error) {
	source, name, _ := strings.Cut(text, ":")
	k := Key{Source(squeeze(source)), strings.TrimSpace(name)}
	isInHeader := (k.Source == Header || k.Source == Cookie) && http1.IsToken(k.Name)
	isInQuery := k.Source == Query && k.Name != "" && url.QueryEscape(k.Name) == k.Name
	if !isInHeader && !isInQuery {
		return Key{}, errors.New("write header:NAME, cookie:NAME or query:NAME")
	}
	return k, nil
}

// header names the request header in which k is found. It is empty if k is found elsewhere.
func (k Key) header() string {
	switch k.Source {
	case Header:
		return k.Name
	case Cookie:
		return "Cookie"
	}
	return ""
}

// checkTokensIdentifyCallers refuses a route that ignores the header which token_from names, since one user could then
// get another's stale response. It follows the reading of the routes. section is the value of the key jwt.
func (r *reader) checkTokensIdentifyCallers(section *yaml.Node) {
	for _, e := range r.Entries(section) {
		tokenFrom := r.Mapping(e.Value, jwtKeys...).Values["token_from"]
		for _, n := range r.List(tokenFrom) {
			header := value(r, n, Key{}, parseTokenSource).header()
			isThatHeader := func(name string) bool { return message.Equal(name, header) }
			for _, route := range r.Routes {
				if route.JWT == e.Key.Value && slices.ContainsFunc(route.Degrade.Ignore, isThatHeader) {
					r.Fail(n, "%s identifies the caller, so the route %s must not ignore it", header, route.Match)
				}
			}
		}
	}
}
