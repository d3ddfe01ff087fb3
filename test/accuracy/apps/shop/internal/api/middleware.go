package api

import (
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"accuracy.example/shop/internal/faults"
)

var requestSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
	Name: "shop_http_request_duration_seconds",
	Help: "The time taken to answer a request.",
}, []string{"method", "path", "status"})

func measure(c *gin.Context) {
	start := time.Now()
	c.Next()
	path := c.FullPath()
	if faults.On("path-label") {
		path = c.Request.URL.EscapedPath() // want path-label
	}
	status := strconv.Itoa(c.Writer.Status())
	series := requestSeconds.WithLabelValues(c.Request.Method, path, status) // want path-label
	series.Observe(time.Since(start).Seconds())
}

func logFailures(c *gin.Context) {
	c.Next()
	clientLeft := c.Request.Context().Err() != nil
	if c.Writer.Status() >= http.StatusInternalServerError && !clientLeft {
		slog.Error("request failed", "route", c.FullPath(), "error", c.Errors.Last())
	}
}

func (s *Server) requireCustomer(c *gin.Context) {
	token := strings.TrimPrefix(c.GetHeader("Authorization"), "Bearer ")
	id, err := s.Auth.Customer(c.Request.Context(), token)
	if err != nil {
		fail(c, err)
		return
	}
	c.Set("customer", id)
}

func (s *Server) requireReseller(c *gin.Context) {
	err := s.Auth.CheckReseller(c.Request.Context(), c.Param("name"), c.GetHeader("X-Api-Key"))
	if err != nil {
		fail(c, err)
	}
}

// parseID checks the path's id, if it has one.
func parseID(c *gin.Context) {
	text, ok := c.Params.Get("id")
	if !ok {
		return
	}
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 1 {
		fail(c, errBadRequest)
		return
	}
	c.Set("id", id)
}
