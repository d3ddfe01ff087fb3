package limiter

import "net/http"

var retryAfter = []string{"1"}

// Middleware answers what is refused with 503 and Retry-After. priority may be nil, for all Normal. A request whose
// context has ended when next returns counts as abandoned, so put any http.TimeoutHandler outside this.
func (l *Limiter) Middleware(next http.Handler, priority func(*http.Request) Priority) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p := Normal
		if priority != nil {
			p = priority(r)
		}
		class := ClassOf(r.Method, r.URL.Path, r.URL.RawQuery)
		permit, err := l.acquire(r.Context(), arrival{priority: p, class: class, caller: r.Context()})
		if err != nil {
			w.Header()["Retry-After"] = retryAfter
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		defer func() { permit.Done(r.Context().Err()) }()
		next.ServeHTTP(w, r)
	})
}
