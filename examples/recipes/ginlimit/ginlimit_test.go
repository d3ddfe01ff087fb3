package ginlimit

import (
	"net/http/httptest"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/brunt-dev/brunt/kit/limiter"
)

func TestLimit(t *testing.T) {
	gin.SetMode(gin.TestMode)
	l, router := limiter.New(limiter.Options{Max: 1, MaxWait: 1}), gin.New()
	router.Use(Limit(l, map[string]limiter.Priority{"/health/:part": limiter.Exempt}))
	get := func(path string) int {
		response := httptest.NewRecorder()
		router.ServeHTTP(response, httptest.NewRequest("GET", path, nil))
		return response.Code
	}
	router.GET("/health/:part", func(*gin.Context) {})
	router.GET("/inner", func(*gin.Context) { t.Error("what was refused ran") })
	router.GET("/outer", func(*gin.Context) {
		if inner, health := get("/inner"), get("/health/db"); inner != 503 || health != 200 {
			t.Error(inner, health)
		}
	})
	if status := get("/outer"); status != 200 || l.Stats() != (limiter.Stats{Limit: 1, Admitted: 1, Refused: 1}) {
		t.Errorf("%d, %+v", status, l.Stats())
	}
}
