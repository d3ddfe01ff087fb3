package webhook

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestPost(t *testing.T) {
	for _, c := range []struct {
		statuses []int
		fails    bool
	}{{[]int{204}, false}, {[]int{503, 200}, false}, {[]int{302}, true}, {[]int{404}, true}} {
		var posts atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); string(body) != "{}" {
				t.Errorf("got %q", body)
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.statuses[posts.Add(1)-1])
		}))
		hook, _ := New(server.URL)
		if err := hook.Post(t.Context(), []byte("{}")); (err != nil) != c.fails || int(posts.Load()) != len(c.statuses) {
			t.Errorf("%v: %v after %d posts", c.statuses, err, posts.Load())
		}
		server.Close()
	}
}

func TestErrorsKeepTheURLSecret(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	defer server.Close()
	hook, _ := New(server.URL + "/opensesame")
	_, posting := hook.postOnce(t.Context(), nil)
	_, parsing := New("hooks/opensesame")
	for _, err := range []error{posting, parsing} {
		if err == nil || strings.Contains(err.Error(), "opensesame") {
			t.Errorf("err = %v", err)
		}
	}
}
