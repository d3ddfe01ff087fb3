package probe

import (
	"context"
	"net/http"
	"runtime/pprof"
	"runtime/trace"
	"strings"
)

// Middleware labels each request with "route" and "trace_id" (from a W3C
// traceparent header) in execution traces, and in the CPU profiles that the
// probe takes. At any other time it costs two atomic loads.
//
// The route is the ServeMux pattern, never the path, which may hold a user's
// data. So wrap either a ServeMux, or a handler that is registered on one.
func Middleware(next http.Handler) http.Handler {
	mux, _ := next.(*http.ServeMux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if watchers.Load() == 0 && !trace.IsEnabled() {
			next.ServeHTTP(w, r)
			return
		}
		route := r.Pattern
		if mux != nil {
			_, route = mux.Handler(r)
		}
		labels := []string{"route", route}
		if id := traceID(r.Header.Get("Traceparent")); id != "" {
			labels = append(labels, "trace_id", id)
		}
		pprof.Do(r.Context(), pprof.Labels(labels...), func(ctx context.Context) {
			for i := 0; i < len(labels); i += 2 {
				trace.Log(ctx, labels[i], labels[i+1])
			}
			defer trace.Log(ctx, "served", "")
			// The same request, not a copy: outer handlers read the Pattern that the mux sets on it.
			next.ServeHTTP(w, r)
		})
	})
}

// traceID is the id in "00-ID-PARENT-FLAGS", or empty if that is malformed.
func traceID(traceparent string) string {
	const from, to, whole = 3, 35, 55
	if len(traceparent) < whole || traceparent[from-1] != '-' || traceparent[to] != '-' {
		return ""
	}
	id := traceparent[from:to]
	if strings.Trim(id, "0123456789abcdef") != "" || strings.Trim(id, "0") == "" {
		return ""
	}
	return id
}
