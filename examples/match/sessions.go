package main

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/golang-jwt/jwt/v5"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/match/people"
	"github.com/brunt-dev/brunt/examples/match/store"
)

const sessionLife = 24 * time.Hour

// user is who made a request.
type user struct {
	ID     int64  `json:"id"`
	Region string `json:"region"` // whose cache serves them; where they were at signing in
}

type claims struct {
	User user `json:"user"`
	jwt.RegisteredClaims
}

type sessions struct {
	secret []byte
	parser *jwt.Parser
}

func newSessions(secret string) sessions {
	return sessions{
		[]byte(secret), jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired()),
	}
}

func (s sessions) issue(u user, life time.Duration) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{
		u, jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(time.Now().Add(life))},
	}).SignedString(s.secret)
}

func (s sessions) read(token string) (user, error) {
	var c claims
	if _, err := s.parser.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return s.secret, nil }); err != nil {
		return user{}, service.Refusal{
			Status: http.StatusUnauthorized,
			Reason: "a valid token is needed, from POST /v1/sessions",
		}
	}
	return c.User, nil
}

// credentials has a random key in place of a password.
type credentials struct {
	ID  int64  `json:"id"`
	Key string `json:"key"`
}

func (a *app) signUp(ctx context.Context, c *gin.Context) error {
	profile, err := readProfile(c)
	if err != nil {
		return err
	}
	made := credentials{Key: rand.Text()}
	made.ID, err = a.store.Add(ctx, &profile, made.Key)
	if err == nil {
		c.JSON(http.StatusCreated, made)
	}
	return err
}

func (a *app) signIn(ctx context.Context, c *gin.Context) error {
	given, err := service.ReadJSON[credentials](c.Writer, c.Request)
	if err != nil {
		return err
	}
	region, err := a.store.Unlock(ctx, given.ID, given.Key)
	if errors.Is(err, store.ErrNone) {
		return service.Refusal{Status: http.StatusUnauthorized, Reason: "that is not the profile's key"}
	} else if err != nil {
		return err
	}
	token, err := a.sessions.issue(user{given.ID, region}, sessionLife)
	if err == nil {
		c.JSON(http.StatusOK, gin.H{"token": token})
	}
	return err
}

func readProfile(c *gin.Context) (people.Profile, error) {
	profile, err := service.ReadJSON[people.Profile](c.Writer, c.Request)
	if err != nil {
		return profile, err
	}
	return profile, profile.Check()
}
