package config

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestFormat1Opens(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	signed, _ := x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), public, private)
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	dir := t.TempDir()
	os.WriteFile(filepath.Join(dir, "cert.pem"), append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600)
	text, _ := os.ReadFile("testdata/format1.yaml")
	t.Setenv("SECRET", "0123456789abcdef")
	c, err := Parse(filepath.Join(dir, "gateway.yaml"), text)
	if err != nil {
		t.Fatal(err)
	}
	orders, api := c.Routes[1], c.Upstreams[0]
	for got, want := range map[string]string{
		fmt.Sprintln(c.Admin, c.Probe, c.Trusted, c.Redis, c.Tickets):                                              "127.0.0.1:9901 127.0.0.1:6060 [10.0.0.0/8 ::1/128] {redis://127.0.0.1:6379/1 0123456789abcdef shop:} {true  1h0m0s}",
		fmt.Sprintln(c.Limits, c.Objectives[0].Latency, c.RateLimits):                                              "{32768 5000 10000000 1073741824 5s 20s 1m0s 10s} 250ms [{each {claim sub} 100ms 20 false}]",
		fmt.Sprintln(api.Servers, api.HashBy, api.Health, api.Retries):                                             "[{http 127.0.0.1 9001} {https api.example.com 443} {h2c 127.0.0.1 9002}] {cookie session} {/healthz 1s 500ms 2 1} 2",
		fmt.Sprintln(orders.Tier, orders.Strip, orders.MaxBody == math.MaxInt64, orders.Request):                   "P0 1 true [{{X-Debug } true false} {{X-Api v1} false true}]",
		fmt.Sprintln(c.Routes[0].Tier, c.Routes[0].Timeout, c.Routes[0].Shadow, c.Routes[3].Degrade.Static.Header): "P1 2s {canary 0.01 true} [{Vary Origin} {Content-Type application/json}]",
	} {
		if got != want+"\n" {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

const least = "listen: :80\nupstreams: {api: {servers: [http://a]}}\nroutes:\n- match: /\n  upstream: api\n"

var mistakes = map[string]string{
	"  teir: P0":                                      `6:3: there is no key "teir" here; did you mean "tier"?`,
	"  timeout: 2":                                    "6:12: write a time with its unit",
	"  jwt: nobody":                                   `6:8: there is no "nobody" under jwt`,
	"  strip_prefix: /v1":                             "6:17: a prefix to strip is whole segments",
	"  degrade: {}":                                   "6:12: degrade has stale, static or both",
	"  shadow: {upstream: api}":                       "6:11: the key percent is missing",
	"- {match: /, upstream: api}":                     `6:11: pattern "/" conflicts with pattern "/"`,
	"- {match: a:1/, upstream: api}":                  "6:11: a pattern's host is one name",
	"- {match: /a/*, upstream: api}":                  "6:11: a pattern's path has no query",
	"- {match: /a, upstream: apy}":                    `6:25: there is no "apy" under upstreams; did you mean "api"?`,
	"format: 2\nnovel: 1":                             "6:9: this gateway reads files of format 1",
	"probe: 0.0.0.0:1":                                "6:8: the probe listens on loopback only",
	"admin: ${UNSET_VARIABLE}":                        "6:8: the environment has no UNSET_VARIABLE",
	"jwt: {a: {secret: hunter2}}":                     "6:19: a secret has at least 16",
	"jwt: {a: {keys: [missing.pem]}}":                 "6:18: open ",
	"jwt: {a: {jwks: 'http://a', algorithms: HS256}}": "6:41: with this kind of key",
	"redis: {url: 'rds://:hunter2@a', secret: 0123456789abcdef}":    "6:14: write a URL such as redis://",
	"request_headers: {set: {Content-Length: 1}}":                   "6:25: Content-Length belongs to one connection",
	"request_headers: {set: {A: \"hunter2\\r\\nB: c\"}}":            "6:28: a header's value has no line break",
	"  rate_limit: a\nrate_limits: {a: {rate: 1, by: 'claim:sub'}}": "6:15: a counts by a claim, so the route needs jwt",
	"jwt: {a: {secret: '${HOME:-hunter2hunter2}'}}":                 "6:19: a variable is written ${NAME}",
	"jwt: {a: {secret: $A_RATHER_LONG_NAME}}":                       "6:19: a variable is written ${NAME}",
	"jwt: {a: {secret: *hunter2}}":                                  "6:19: this is not valid YAML",
	"jwt: {a: {secret: abc,hunter2}}":                               "6:23: there is no such key",
	"jwt: {a: {jwks: 'http://a', issuer: ''}}":                      "6:29: issuer is empty",
	"  rate_limit:":        "6:3: rate_limit is empty",
	"---\nadmin: 1":        "6:1: a second document",
	"---\n---\nadmin: 1":   "7:1: a second document",
	"---\nadmin: *hunter2": "7:8: this is not valid YAML",
	"\tadmin: 1":           "6:1: this is not valid YAML",
}

func TestMistakesAreNamedWhereTheyAre(t *testing.T) {
	for more, want := range mistakes {
		if _, err := Parse("f", []byte(least+more)); err == nil || !strings.HasPrefix(err.Error(), "f:"+want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", more, err, want)
		}
	}
}

func TestAnEmptyDocumentMayFollow(t *testing.T) {
	if _, err := Parse("f", []byte("---\n"+least+"---\n# no more\n")); err != nil {
		t.Error(err)
	}
}

func TestWordsAndFlagsMayBeVariables(t *testing.T) {
	t.Setenv("TIER", "P0")
	t.Setenv("POLLS", "true")
	if c, err := Parse("f", []byte(least+"  tier: ${TIER}\n  long_poll: ${POLLS}")); err != nil || c.Routes[0].Tier != 0 || !c.Routes[0].LongPoll {
		t.Error(c, err)
	}
}

var placed = regexp.MustCompile(`^f(:\d+:\d+)?: `)

func parsesOrSaysWhere(t *testing.T, text string) {
	if strings.Contains(text, "dev") { // a file there may never end
		return
	} else if c, err := Parse("f", []byte(text)); err != nil && !placed.MatchString(err.Error()) ||
		err == nil && (len(c.Listen) == 0 || len(c.Routes) == 0) {
		t.Fatalf("%q: %v", text, err)
	}
}

func FuzzParse(f *testing.F) {
	for more := range mistakes {
		f.Add(least + more)
	}
	f.Fuzz(parsesOrSaysWhere)
}

func TestDamagedFilesNeverPanic(t *testing.T) {
	t.Setenv("SECRET", "0123456789abcdef")
	text, _ := os.ReadFile("testdata/format1.yaml")
	whole := regexp.MustCompile(`(?m)^.*cert\.pem.*\n`).ReplaceAllString(string(text), "")
	words, random := regexp.MustCompile(`[\w./%]+|\{[^{}]*\}|\[[^\[\]]*\]`).FindAllStringIndex(whole, -1), mathrand.New(mathrand.NewPCG(1, 2))
	for range 1500 {
		at := words[random.IntN(len(words))]
		parsesOrSaysWhere(t, whole[:at[0]]+
			[]string{"", "[]", "{}", "~", "0", "-1", "NaN", "1e99", "[[a]]", "x"}[random.IntN(10)]+whole[at[1]:])
	}
}
