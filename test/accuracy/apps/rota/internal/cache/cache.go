// Package cache keeps sessions and fast-changing state in Redis.
package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/rota/internal/config"
	"example.com/rota/internal/model"
)

const sessionLife = 12 * time.Hour

// Store wraps the Redis client.
type Store struct {
	Client   *redis.Client
	Switches config.Switches
}

// StartSession returns a new token for an employee.
func (s Store) StartSession(ctx context.Context, staffID int64) (string, error) {
	token := rand.Text()
	err := s.Client.Set(ctx, "session:"+token, staffID, sessionLife).Err()
	return token, err
}

// Session returns the employee who holds a token.
func (s Store) Session(ctx context.Context, token string) (int64, error) {
	id, err := s.Client.Get(ctx, "session:"+token).Int64()
	if errors.Is(err, redis.Nil) {
		return 0, model.ErrUnauthorized
	}
	return id, err
}

// OnDuty lists the ids of the employees who are in a ward now.
func (s Store) OnDuty(ctx context.Context, wardID int64) ([]string, error) {
	if !s.Switches.On("on-duty-keys") {
		return s.Client.SMembers(ctx, fmt.Sprintf("ward:%d:duty", wardID)).Result()
	}
	prefix := fmt.Sprintf("duty:%d:", wardID)
	keys, err := s.Client.Keys(ctx, prefix+"*").Result() // want on-duty-keys
	for i, key := range keys {
		keys[i] = strings.TrimPrefix(key, prefix)
	}
	return keys, err
}

// Bleep returns an employee's pager number, or nothing if there is none.
func (s Store) Bleep(ctx context.Context, staffID int64) (string, error) {
	field := strconv.FormatInt(staffID, 10)
	if s.Switches.On("bleep-directory") {
		directory, err := s.Client.HGetAll(ctx, "bleeps").Result() // want bleep-directory
		return directory[field], err
	}
	return optional(s.Client.HGet(ctx, "bleeps", field))
}

// Availability says when one bank worker is free.
func (s Store) Availability(ctx context.Context, staffID int64) (string, error) {
	return optional(s.Client.Get(ctx, availabilityKey(staffID)))
}

// Availabilities says when each of several bank workers is free.
func (s Store) Availabilities(ctx context.Context, ids []int64) ([]string, error) {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = availabilityKey(id)
	}
	values, err := s.Client.MGet(ctx, keys...).Result()
	states := make([]string, len(values))
	for i, value := range values {
		states[i], _ = value.(string)
	}
	return states, err
}

// CountView adds one to the number of times that a notice was shown.
func (s Store) CountView(ctx context.Context, noticeID int64) error {
	return s.Client.Incr(ctx, viewsKey(noticeID)).Err()
}

// CountViews counts a view of each notice in one round trip.
func (s Store) CountViews(ctx context.Context, notices []model.Notice) error {
	pipe := s.Client.Pipeline()
	for _, notice := range notices {
		pipe.Incr(ctx, viewsKey(notice.ID))
	}
	_, err := pipe.Exec(ctx)
	return err
}

// SaveHeadcount records how many employees are in a ward.
func (s Store) SaveHeadcount(ctx context.Context, wardID int64, count int) error {
	return s.Client.HSet(ctx, "headcounts", wardID, count).Err()
}

func availabilityKey(staffID int64) string {
	return "available:" + strconv.FormatInt(staffID, 10)
}

func viewsKey(noticeID int64) string {
	return "views:" + strconv.FormatInt(noticeID, 10)
}

func optional(command *redis.StringCmd) (string, error) {
	value, err := command.Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return value, err
}
