package api

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"accuracy.example/shop/internal/database"
	"accuracy.example/shop/internal/faults"
	"accuracy.example/shop/internal/service"
)

var errBadRequest = errors.New("malformed request")

// respond sends a handler's result, or its error.
func respond(c *gin.Context, value any, err error) {
	if err != nil {
		fail(c, err)
		return
	}
	body, err := json.Marshal(value)
	if err == nil && faults.On("response-prune") {
		body, err = withoutNulls(body) // want response-prune
	}
	if err != nil {
		fail(c, err)
		return
	}
	c.Data(http.StatusOK, "application/json", body)
}

// withoutNulls removes null fields, which an old version of the mobile app could not read.
func withoutNulls(body []byte) ([]byte, error) {
	var tree any
	if err := json.Unmarshal(body, &tree); err != nil { // want response-prune
		return nil, err
	}
	prune(tree)
	return json.MarshalIndent(tree, "", " ") // want response-prune
}

func prune(node any) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			prune(child)
		}
	case map[string]any:
		for key, child := range node {
			if child == nil {
				delete(node, key)
			}
			prune(child)
		}
	}
}

func fail(c *gin.Context, err error) {
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, errBadRequest):
		status = http.StatusBadRequest
	case errors.Is(err, service.ErrDenied):
		status = http.StatusUnauthorized
	case errors.Is(err, database.ErrNotFound):
		status = http.StatusNotFound
	}
	c.Error(err)
	c.AbortWithStatusJSON(status, gin.H{"error": http.StatusText(status)})
}
