package main

import (
	"bytes"
	"context"
	"image"
	_ "image/jpeg" // for DecodeConfig
	_ "image/png"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/match/store"
)

const maxPhoto, maxPixels = 1 << 20, 4096

func (a *app) postPhoto(_ context.Context, c *gin.Context, me user) error {
	photo, err := service.ReadBody(c.Writer, c.Request, maxPhoto)
	if err != nil {
		return err
	}
	if size, format, err := image.DecodeConfig(bytes.NewReader(photo)); err != nil ||
		format != "jpeg" && format != "png" || max(size.Width, size.Height) > maxPixels {
		return service.Refusal{
			Status: http.StatusUnsupportedMediaType,
			Reason: "the body is a JPEG or a PNG, of up to 4096 pixels a side",
		}
	}
	ctx, cancel := context.WithTimeout(c.Request.Context(), maxWork) // counted from the end of the upload
	defer cancel()
	defer a.forget(ctx, me.ID)
	id, err := a.store.AddPhoto(ctx, me.ID, photo)
	if err == nil {
		c.JSON(http.StatusCreated, gin.H{"id": id})
	}
	return err
}

func (a *app) deletePhoto(ctx context.Context, c *gin.Context, me user) error {
	if !store.IsPhotoID(c.Param("id")) {
		return store.ErrNone
	}
	defer a.forget(ctx, me.ID)
	c.Status(http.StatusNoContent)
	return a.store.RemovePhoto(ctx, me.ID, c.Param("id"))
}

// getPhoto lets a browser keep it for good, since its id is a hash of its bytes.
func (a *app) getPhoto(ctx context.Context, c *gin.Context, me user) error {
	id := c.Param("id")
	if !store.IsPhotoID(id) {
		return store.ErrNone
	}
	photo, err := a.cached(ctx, me, a.keys.photo(id), func(ctx context.Context) ([]byte, error) {
		return a.store.Photo(ctx, id)
	})
	if err != nil {
		return err
	}
	tag := `"` + id + `"`
	c.Header("ETag", tag)
	c.Header("Cache-Control", "private, max-age=31536000, immutable")
	c.Header("X-Content-Type-Options", "nosniff")
	if has := c.GetHeader("If-None-Match"); has == "*" || strings.Contains(has, tag) {
		c.Status(http.StatusNotModified)
	} else if strings.HasPrefix(photo, "\x89PNG") {
		send(c, "image/png", photo)
	} else {
		send(c, "image/jpeg", photo)
	}
	return nil
}
