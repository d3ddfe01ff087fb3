package config

import (
	"strings"
	"testing"
)

func TestMistakesInTokenFrom(t *testing.T) {
	const users = "\njwt: {users: {jwks: 'http://a', claims: {sub: X-User}, token_from: "
	const ignoring = "  jwt: users\n  degrade: {stale: 1m, ignore_headers: [cookie, X-Token]}"
	for more, want := range map[string]string{
		users + "'claim:sub'}}":                 "f:7:68: write header:NAME, cookie:NAME or query:NAME",
		users + "'query:'}}":                    "f:7:68: write header:NAME",
		users + "[]}}":                          "f:7:56: token_from is empty",
		users + "'header:x-user'}}":             "f:7:68: that header is made from a claim",
		ignoring + users + "'cookie:session'}}": "f:8:68: Cookie identifies the caller",
		ignoring + users + "'header:x-token'}}": "f:8:68: x-token identifies the caller",
	} {
		if _, err := Parse("f", []byte(least+more)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", more, err, want)
		}
	}
}
