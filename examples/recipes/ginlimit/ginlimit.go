// Package ginlimit is a recipe to copy: kit/limiter in Gin.
package ginlimit

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/brunt-dev/brunt/kit/limiter"
)

// Limit takes priorities by route, as "/users/:id". A route that is not there is Normal.
func Limit(l *limiter.Limiter, priorities map[string]limiter.Priority) gin.HandlerFunc {
	return func(c *gin.Context) {
		ctx := c.Request.Context()
		permit, err := l.AcquireClass(ctx, priorities[c.FullPath()],
			limiter.ClassOf(c.Request.Method, c.FullPath(), ""))
		if err != nil {
			c.Header("Retry-After", "1")
			c.AbortWithStatus(http.StatusServiceUnavailable)
			return
		}
		defer func() { permit.Done(ctx.Err()) }()
		c.Next()
	}
}
