package cookie

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

var now = time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)

func sentAfter(lines []string, from, to Place) string {
	jar := new(Jar)
	for _, line := range lines {
		if c, ok := Parse(line, now); ok {
			jar.Set(c, from, now)
		}
	}
	return string(jar.AppendHeader(nil, to, now.Add(time.Minute)))
}

func TestWhatIsSentBack(t *testing.T) {
	login := Place{Host: "www.shop.test", Path: "/account/login"}
	for _, c := range []struct {
		lines string
		to    Place
		want  string
	}{
		{`prefs={"theme":"dark"}|cart[3]=2|seen=4,8,15|q="a b"|né=é|bare`, login, `prefs={"theme":"dark"}; cart[3]=2; seen=4,8,15; q="a b"; né=é; bare`},
		{"a=1; Path=/|b=2; path=/account|a=3; Path=/", login, "b=2; a=3"},
		{"a=1|b=2; Path=/", Place{Host: login.Host, Path: "/accounts"}, "b=2"},
		{"a=1; Path=/|b=2; Path=/; Domain=.Shop.test|c=3; Path=/; Domain=hop.test", Place{Host: "api.shop.test", Path: "/"}, "b=2"},
		{"a=1|a=; Max-Age=0|b=2; Max-Age=30|c=3; Max-Age=90; Expires=Thu, 01 Jan 1970 00:00:00 GMT", login, "c=3"},
		{"a=1; expires=Thu, 01-Jan-70 00:00:01 GMT|b=2; Expires=Mon, 01 Jan 0001 00:00:00 GMT|c=3; Expires=soon", login, "c=3"},
		{"a=1; Secure|b=2", login, "b=2"},
		{"a=1; Secure", Place{Host: login.Host, Path: login.Path, Secure: true}, "a=1"},
		{"a=\x01|b=" + strings.Repeat("x", maxSize), login, ""},
	} {
		if got := sentAfter(strings.Split(c.lines, "|"), login, c.to); got != c.want {
			t.Errorf("%.80s: got %q, want %q", c.lines, got, c.want)
		}
	}
	loopback := Place{Host: "127.0.0.1", Path: "/"}
	if got := sentAfter([]string{"a=1; Secure", "b=2; Domain=0.0.1"}, loopback, loopback); got != "a=1" {
		t.Errorf("on loopback: %q", got)
	}
}

func TestTheOldestOfTooManyIsDropped(t *testing.T) {
	var lines []string
	for i := range MaxCookies + 1 {
		lines = append(lines, fmt.Sprintf("c%d=1", i))
	}
	here := Place{Host: "a.test", Path: "/"}
	if got := sentAfter(lines, here, here); got != strings.Join(lines[1:], "; ") {
		t.Error(got)
	}
}

func TestAnyValueComesBackAsItIs(t *testing.T) {
	random, here := rand.New(rand.NewPCG(1, 2)), Place{Host: "a.test", Path: "/"}
	for range 1000 {
		value := []byte("a=(")
		for range random.IntN(20) {
			if c := byte(' ' + random.IntN(224)); c != ';' && c != 0x7f {
				value = append(value, c)
			}
		}
		line := string(value) + ")"
		if got := sentAfter([]string{line}, here, here); got != line {
			t.Fatalf("%q came back as %q", line, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a=b; Path=/; Domain=a.test; Max-Age=5; Expires=Thu, 01-Jan-70 00:00:01 GMT")
	f.Fuzz(func(t *testing.T, line string) {
		here := Place{Host: "a.test", Path: "/"}
		if got := sentAfter([]string{line}, here, here); strings.ContainsAny(got, "\r\n\x00;") {
			t.Errorf("%q", got)
		}
	})
}
