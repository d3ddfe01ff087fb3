package main

import (
	"context"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/brunt-dev/brunt/examples/internal/service"
)

func (a *app) putLike(ctx context.Context, c *gin.Context, me user) error {
	id, err := parseID(c.Param("id"))
	if err != nil {
		return err
	}
	if id == me.ID {
		return service.Invalid("that is your own profile")
	}
	if _, err := a.card(ctx, me, id); err != nil {
		return err
	}
	isNew, mutual, err := a.store.Like(ctx, me.ID, id)
	if err != nil {
		return err
	} else if isNew && mutual {
		a.tell(id, event{Mutual: me.ID})
	}
	c.JSON(http.StatusOK, gin.H{"mutual": mutual})
	return nil
}

func (a *app) deleteLike(ctx context.Context, c *gin.Context, me user) error {
	id, err := parseID(c.Param("id"))
	if err != nil {
		return err
	}
	c.Status(http.StatusNoContent)
	return a.store.Unlike(ctx, me.ID, id)
}

func (a *app) getMutuals(ctx context.Context, c *gin.Context, me user) error {
	after, err := parseID(c.DefaultQuery("after", "0"))
	if err != nil {
		return err
	}
	ids, err := a.store.Mutuals(ctx, me.ID, after)
	if err == nil {
		c.JSON(http.StatusOK, gin.H{"ids": ids})
	}
	return err
}
