package proxy

import (
	"errors"
	"net/url"
	"strings"

	"github.com/brunt-dev/brunt/internal/gateway/auth"
	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// noKeys is not a 401, which would make a client throw away a token that may be good.
var noKeys = &problem{503, "no_keys", auth.ErrUnavailable.Error()}

// authenticate checks the request's token, unless checker is nil, and adds the headers that are made from its claims.
//
// The token stays where it was. So the upstream gets it, and it is part of what identifies the caller of a stale
// response. If there are tokens in several of the places that the config names, the upstream might read any. So each
// must be good, and the claims come from the first token.
func (x *exchange) authenticate(checker *auth.Checker) *problem {
	if checker == nil {
		return nil
	}
	x.target = withoutTokens(x.target, checker.TokenFrom)
	var first *auth.Caller
	for _, source := range checker.TokenFrom {
		token, alone := findToken(&x.request, source)
		if !alone {
			return x.askForToken()
		}
		if token == "" {
			continue
		}
		caller, err := checker.Check(token, epoch.Add(x.began))
		x.touch() // Any wait for keys is not the upstream's time.
		if err != nil {
			return x.refuseToken(err)
		}
		if first == nil {
			first = caller
		}
	}
	if first == nil {
		return x.askForToken()
	}
	x.caller = first
	for _, c := range checker.Claims {
		if value := first.Claim(c.Claim); value != "" {
			x.request.Header.Add(c.Header, value)
		}
	}
	return nil
}

func (x *exchange) askForToken() *problem {
	x.advice = message.Field{Name: "WWW-Authenticate", Value: "Bearer"}
	return noToken
}

func (x *exchange) refuseToken(err error) *problem {
	if errors.Is(err, auth.ErrUnavailable) {
		return noKeys
	}
	x.advice = message.Field{Name: "WWW-Authenticate", Value: `Bearer error="invalid_token"`}
	return &problem{noToken.status, noToken.name, err.Error()}
}

// findToken returns the token at source, or "". alone is false if the request has that header, cookie or parameter
// more than once.
func findToken(request *message.Head, source config.Key) (token string, alone bool) {
	switch source.Source {
	case config.Cookie:
		return cookie(request.Header, source.Name)
	case config.Query:
		return queryParameter(request.Target, source.Name)
	}
	value, alone := only(request.Header, source.Name)
	if scheme, rest, _ := strings.Cut(value, " "); message.Equal(scheme, "Bearer") {
		return strings.TrimLeft(rest, " "), alone
	}
	if message.Equal(source.Name, "Authorization") { // Its credentials are of another scheme.
		return "", alone
	}
	return value, alone
}

func queryParameter(target, name string) (value string, alone bool) {
	_, query, _ := strings.Cut(target, "?")
	count := 0
	for pair := range strings.SplitSeq(query, "&") {
		if pairName, pairValue, _ := strings.Cut(pair, "="); unescaped(pairName) == name {
			value = unescaped(pairValue)
			count++
		}
	}
	return value, count <= 1
}

// unescaped returns malformed text as it is.
func unescaped(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// withoutTokens is the target as the access log may have it. The log hides what looks like a token by itself, but here
// we know which parameters hold one, however it looks.
func withoutTokens(target string, sources []config.Key) string {
	for _, source := range sources {
		if source.Source == config.Query {
			target = withoutParameter(target, source.Name)
		}
	}
	return target
}

func withoutParameter(target, name string) string {
	path, query, hasQuery := strings.Cut(target, "?")
	if !hasQuery {
		return target
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if pairName, _, _ := strings.Cut(pair, "="); unescaped(pairName) == name {
			pairs[i] = pairName + "=REDACTED"
		}
	}
	return path + "?" + strings.Join(pairs, "&")
}
