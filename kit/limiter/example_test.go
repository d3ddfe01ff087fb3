package limiter_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/brunt-dev/brunt/kit/limiter"
)

func ExampleLimiter_Middleware() {
	l := limiter.New(limiter.Options{Name: "api"})
	defer l.Close()
	priorities := map[string]limiter.Priority{"/healthz": limiter.Exempt, "/checkout": limiter.Critical, "/banner": limiter.Low}
	handler := l.Middleware(http.NewServeMux(), func(r *http.Request) limiter.Priority {
		return priorities[r.URL.Path]
	})

	handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/checkout", nil))
	fmt.Println(l.Stats().Admitted)
	// Output: 1
}

func ExampleLimiter_Acquire() {
	l := limiter.New(limiter.Options{Remote: true})
	call := func(ctx context.Context) (err error) {
		permit, err := l.Acquire(ctx, limiter.Normal)
		if err != nil {
			return err
		}
		defer func() { permit.Done(err) }()
		fmt.Println("in flight:", l.Stats().InFlight)
		return nil
	}
	call(context.Background())
	// Output: in flight: 1
}
