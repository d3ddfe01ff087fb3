package router

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// agrees holds a Router of random patterns against a ServeMux of the same.
func agrees(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var r Router
	mux, patterns := http.NewServeMux(), []string{""}
	for range 12 {
		pattern := pick("", "", "GET ", "HEAD ", "POST ") + pick("", "", "h")
		for depth := range random.IntN(4) {
			pattern += "/" + pick("a", "b", "a%2Fb", "{"+"xyz"[depth:depth+1]+"}")
		}
		pattern += pick("", "", "/", "/{$}", "/{rest...}")
		if func() error { _, err := r.Add(pattern, len(patterns)-1); return err }() == nil {
			mux.Handle(pattern, http.NotFoundHandler())
			patterns = append(patterns, pattern)
		}
	}
	for range 100 {
		method, host, path := pick("GET", "HEAD", "POST"), pick("h", "h:80", "g"), ""
		for range random.IntN(4) {
			path += "/" + pick("a", "b", "c", "%61", "a%2fb")
		}
		if path == "" || random.IntN(3) == 0 {
			path += "/"
		}
		if got := r.MatchFolded(method, host, strings.ToUpper(path)); got != r.Match(method, host, path) {
			t.Fatalf("among %q, %s %s%s in capitals matches %q", patterns, method, host, path, patterns[1+got])
		}
		// For a redirect, a ServeMux names the pattern that it leads to.
		_, want := mux.Handler(httptest.NewRequest(method, "http://"+host+path, nil))
		if got := patterns[1+r.Match(method, host, path)]; got != want {
			t.Fatalf("among %q, %s %s%s matches %q and not %q", patterns, method, host, path, got, want)
		}
	}
}

func TestItAgreesWithServeMux(t *testing.T) {
	for seed := range uint64(300) {
		agrees(t, seed)
	}
}

func FuzzRouter(f *testing.F) {
	f.Add(uint64(1), "GET h/a/{b}/", "/a/%2e%2e;x/b%2F")
	f.Fuzz(func(t *testing.T, seed uint64, pattern, path string) {
		agrees(t, seed)
		var r Router
		r.Add(pattern, 0)
		path = "/" + path
		if loose := Loosest(path); IsPlain(path) && (strings.Contains(loose, "/.") || strings.Contains(loose, "//") ||
			r.Match("GET", "h", path) != r.Match("GET", "h", loose)) {
			t.Fatalf("%q passes for plain, but can be read as %q", path, loose)
		} else if stripped := Strip(path, 1); !strings.HasPrefix(stripped, "/") {
			t.Fatalf("%q is stripped to %q", path, stripped)
		}
		if prefix := Prefix(path, 1); strings.TrimPrefix(path[len(prefix):], "/") != Strip(path, 1)[1:] {
			t.Fatalf("%q is not %q and %q", path, prefix, Strip(path, 1))
		}
	})
}

func TestMatchingAllocatesNothing(t *testing.T) {
	var r Router
	for i, pattern := range []string{"/", "GET app.test/users/{id}/posts/"} {
		r.Add(pattern, i)
	}
	if allocations := testing.AllocsPerRun(100, func() {
		if r.Match("HEAD", "App.Test:443", "/%75sers/1/posts") != 1 || !IsPlain("/a%20b/c.d") {
			t.Error("no match")
		}
		if r.MatchFolded("GET", "app.test", "/%55SERS/1/Posts") != 1 {
			t.Error("no match in other letter case")
		}
		for _, path := range [...]string{"/users/1/", "/.well-known/a"} {
			if Loosest(path) != path {
				t.Error(path, "is read otherwise")
			}
		}
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
