package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"accuracy.example/freight/internal/faults"
)

const lockersPerDepot = 150

// Live is the repository of sessions, tariffs, lockers and courier positions.
type Live struct {
	Redis  *redis.Client
	Faults faults.Set
}

// StartSession returns a new token for a customer.
func (l *Live) StartSession(ctx context.Context, customer int) (string, error) {
	token := rand.Text()
	return token, l.Redis.Set(ctx, "session:"+token, customer, time.Hour).Err()
}

// Session returns the customer who holds a token.
func (l *Live) Session(ctx context.Context, token string) (int, error) {
	return l.Redis.Get(ctx, "session:"+token).Int()
}

// Rate returns the base price between two depots, in cents.
func (l *Live) Rate(ctx context.Context, from, to int) (int, error) {
	lane := fmt.Sprintf("%d:%d", from, to)
	if !l.Faults[faults.WholeTariff] {
		return l.Redis.HGet(ctx, "tariff", lane).Int()
	}
	tariff, err := l.Redis.HGetAll(ctx, "tariff").Result() // want whole-tariff
	if err != nil {
		return 0, err
	}
	if tariff[lane] == "" {
		return 0, redis.Nil
	}
	return strconv.Atoi(tariff[lane])
}

// Lockers returns the number of free compartments in each of a depot's lockers.
func (l *Live) Lockers(ctx context.Context, depot int) ([]any, error) {
	prefix := fmt.Sprintf("locker:%d:", depot)
	keys := make([]string, lockersPerDepot)
	for i := range keys {
		keys[i] = prefix + strconv.Itoa(i+1)
	}
	if !l.Faults[faults.LockerByLocker] {
		return l.Redis.MGet(ctx, keys...).Result()
	}
	free := make([]any, len(keys))
	for i, key := range keys {
		count, err := l.Redis.Get(ctx, key).Result() // want locker-by-locker
		if IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		free[i] = count
	}
	return free, nil
}

// Move stores a courier's position, and marks the courier as on duty.
func (l *Live) Move(ctx context.Context, depot, courier int, position string) error {
	key := fmt.Sprintf("position:%d:%d", depot, courier)
	pipe := l.Redis.Pipeline()
	pipe.Set(ctx, key, position, 0)
	pipe.SAdd(ctx, fmt.Sprintf("on-duty:%d", depot), key)
	_, err := pipe.Exec(ctx)
	return err
}

// Positions returns the positions of a depot's couriers.
func (l *Live) Positions(ctx context.Context, depot int) ([]any, error) {
	var keys []string
	var err error
	if l.Faults[faults.CourierKeys] {
		keys, err = l.Redis.Keys(ctx, fmt.Sprintf("position:%d:*", depot)).Result() // want courier-keys
	} else {
		keys, err = l.Redis.SMembers(ctx, fmt.Sprintf("on-duty:%d", depot)).Result()
	}
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	return l.Redis.MGet(ctx, keys...).Result()
}
