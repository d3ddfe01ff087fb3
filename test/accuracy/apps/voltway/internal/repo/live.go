package repo

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/voltway/internal/config"
	"example.com/voltway/internal/model"
)

// StandingsKey names the sorted set of carbon saved by each driver.
const StandingsKey = "standings:carbon"

// FreeBaysKey names the count of a station's free bays.
func FreeBaysKey(stationID int64) string {
	return fmt.Sprintf("station:%d:free", stationID)
}

// AlertKey names one alert for a driver.
func AlertKey(driverID int64, kind string) string {
	return fmt.Sprintf("alert:%d:%s", driverID, kind)
}

// AlertIndexKey names the set of a driver's alert keys.
func AlertIndexKey(driverID int64) string {
	return fmt.Sprintf("alerts:%d", driverID)
}

// Live holds the fast-changing state in Redis.
type Live struct {
	Client   *redis.Client
	Switches config.Switches
}

// SaveSession remembers whose token this is for a day.
func (r *Live) SaveSession(ctx context.Context, token string, driverID int64) error {
	return r.Client.Set(ctx, "session:"+token, driverID, 24*time.Hour).Err()
}

// Session returns the driver who owns a token.
func (r *Live) Session(ctx context.Context, token string) (int64, error) {
	id, err := r.Client.Get(ctx, "session:"+token).Int64()
	return id, translate(err)
}

// FreeBays returns a station's free bays, or zero if it has not reported.
func (r *Live) FreeBays(ctx context.Context, stationID int64) (int, error) {
	free, err := r.Client.Get(ctx, FreeBaysKey(stationID)).Int() // want bay-loop
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	return free, err
}

// FreeBaysOf returns the free bays of several stations, in the same order.
func (r *Live) FreeBaysOf(ctx context.Context, stationIDs []int64) ([]int, error) {
	keys := make([]string, len(stationIDs))
	for i, id := range stationIDs {
		keys[i] = FreeBaysKey(id)
	}
	values, err := r.Client.MGet(ctx, keys...).Result()
	if err != nil {
		return nil, err
	}
	free := make([]int, len(values))
	for i, value := range values {
		text, ok := value.(string)
		if !ok {
			continue
		}
		free[i], err = strconv.Atoi(text)
		if err != nil {
			return nil, err
		}
	}
	return free, nil
}

// AlertKeys lists the keys of a driver's alerts.
func (r *Live) AlertKeys(ctx context.Context, driverID int64) ([]string, error) {
	if r.Switches.On("alert-keys") {
		return r.Client.Keys(ctx, AlertKey(driverID, "*")).Result() // want alert-keys
	}
	return r.Client.SMembers(ctx, AlertIndexKey(driverID)).Result()
}

// Alerts returns the texts that are stored under the keys.
func (r *Live) Alerts(ctx context.Context, keys []string) ([]any, error) {
	if !r.Switches.On("alert-loop") {
		return r.Client.MGet(ctx, keys...).Result()
	}
	var texts []any
	for _, key := range keys { // want alert-loop
		text, err := r.Client.Get(ctx, key).Result()
		if err != nil {
			return nil, translate(err)
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// AddCarbon credits a driver with carbon saved.
func (r *Live) AddCarbon(ctx context.Context, driverID int64, kilos float64) error {
	return r.Client.ZIncrBy(ctx, StandingsKey, kilos, strconv.FormatInt(driverID, 10)).Err()
}

// Leaders returns the drivers who have saved the most carbon.
func (r *Live) Leaders(ctx context.Context, count int) ([]model.Standing, error) {
	stop := int64(count - 1)
	if r.Switches.On("whole-standings") {
		stop = -1
	}
	members, err := r.Client.ZRevRangeWithScores(ctx, StandingsKey, 0, stop).Result() // want whole-standings
	if err != nil {
		return nil, err
	}
	var leaders []model.Standing
	for _, member := range members[:min(count, len(members))] {
		leaders = append(leaders, model.Standing{Driver: fmt.Sprint(member.Member), Kilos: member.Score})
	}
	return leaders, nil
}
