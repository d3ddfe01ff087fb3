package main

import (
	"context"
	"errors"
	"log"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/brunt-dev/brunt/kit/pool"
)

const jsonType = "application/json; charset=utf-8"

func send(c *gin.Context, contentType, body string) {
	c.Header("Content-Type", contentType)
	c.Header("Content-Length", strconv.Itoa(len(body)))
	c.Writer.WriteString(body)
}

func (a *app) getMe(ctx context.Context, c *gin.Context, me user) error {
	profile, err := a.ownProfile(ctx, me)
	if err == nil {
		send(c, jsonType, profile)
	}
	return err
}

func (a *app) putMe(ctx context.Context, c *gin.Context, me user) error {
	profile, err := readProfile(c)
	if err != nil {
		return err
	}
	profile.ID = me.ID
	defer a.forget(ctx, me.ID) // also after an error, which may have come once it was done
	c.Status(http.StatusNoContent)
	return a.store.Update(ctx, &profile)
}

func (a *app) getProfile(ctx context.Context, c *gin.Context, me user) error {
	id, err := parseID(c.Param("id"))
	if err != nil {
		return err
	}
	card, err := a.card(ctx, me, id)
	if err != nil {
		return err
	}
	if id != me.ID {
		if err := a.store.Visit(a.optional(ctx), id, me.ID,
			a.now().UnixMilli()); err != nil && !errors.Is(err, pool.ErrBusy) && ctx.Err() == nil {
			log.Print("A visit was not recorded: ", err)
		}
	}
	send(c, jsonType, card)
	return nil
}

func (a *app) getVisitors(ctx context.Context, c *gin.Context, me user) error {
	ids, err := a.store.Visitors(ctx, me.ID)
	if err == nil {
		c.JSON(http.StatusOK, gin.H{"ids": ids})
	}
	return err
}
