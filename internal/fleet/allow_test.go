package fleet

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/scenario/script"
)

func TestAllowList(t *testing.T) {
	var list AllowList
	for _, rule := range []string{"App.Example.", "*.staging.example", "db.example:443", "10.1.0.0/16", "[fd00::1]:8080", "192.0.2.7"} {
		if err := list.Add(rule); err != nil {
			t.Errorf("%s: %v", rule, err)
		}
	}
	for host, want := range map[string]bool{
		"app.example": true, "APP.example.": true, "xapp.example": false, "app.example.org": false, "a.b.staging.example": true, "staging.example": false, "xstaging.example": false,
		"db.example": false, "10.1.200.3": true, "10.2.0.1": false, "::ffff:192.0.2.7": true, "fd00::1": true, "fd00::2": false, "192.0.2.7.example": false, "": false,
	} {
		if list.Allows(script.Destination{Host: host, Port: 8080}) != want {
			t.Errorf("%q: not %v", host, want)
		}
	}
	for _, mistake := range []string{"", "*", "*.", "http://app.example", "app.example/path", "app.example:0", "a b", "10.0.0.0/33", "a,b"} {
		if list.Add(mistake) == nil {
			t.Errorf("%q was taken", mistake)
		}
	}
}

func checkRule(t *testing.T, rule string) {
	var list AllowList
	if list.Add(rule) == nil && list.Allows(script.Destination{Host: "other.invalid", Port: 80}) &&
		!strings.Contains(strings.ToLower(rule), "invalid") {
		t.Fatalf("%q allows a host that it doesn't name", rule)
	}
	if n, ok := decodeEvent([]byte(rule)); ok && !bytes.Equal(n.encode(), []byte(rule)) {
		t.Fatalf("%q changed", rule)
	}
}

func TestNoRuleAllowsAStranger(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(3, 4)), []string{"*", ".", ":", "80", "0", "/", "[", "]", "::", "0.0.0.0", "a", " ", "\x01"}
	for range 20_000 {
		rule := ""
		for range random.IntN(8) {
			rule += pieces[random.IntN(len(pieces))]
		}
		checkRule(t, rule)
	}
}

func FuzzRulesAndEvents(f *testing.F) {
	f.Add("*.example:80")
	f.Add(string(event{deltaEvent, 1, -3, []byte("body")}.encode()))
	f.Fuzz(checkRule)
}

func TestABrokerIsShownWithoutSecrets(t *testing.T) {
	for _, url := range []string{"nats://ada:sesame@a:1", "sesame@a:1", "tls://sesame@a:1, nats://u:ses@ame,@a:1"} {
		if shown := (Broker{URL: url}).String(); strings.Contains(shown, "ame") || !strings.HasSuffix(shown, "a:1") {
			t.Error(shown)
		}
	}
}

func TestEveryServerOfABrokerIsShown(t *testing.T) {
	if shown := (Broker{URL: "nats://u:p@a:1, tls://u:p@b:2"}).String(); shown != "nats://a:1,tls://b:2" {
		t.Error(shown)
	}
}
