package repo

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"accuracy.example/library/internal/faults"
)

// DesksPerBranch is the number of study desks in a reading room.
const DesksPerBranch = 300

// WeeklyViewsKey names the sorted set that is the sum of the daily ones.
const WeeklyViewsKey = "views:week"

// DailyViewKeys names the sorted sets of book views, indexed by time.Weekday.
var DailyViewKeys = []string{"views:sun", "views:mon", "views:tue", "views:wed", "views:thu", "views:fri", "views:sat"}

// HoldKey names a member's hold on a book.
func HoldKey(memberID, bookID int64) string { return fmt.Sprintf("hold:%d:%d", memberID, bookID) }

// HoldIndexKey names the set of a member's hold keys.
func HoldIndexKey(memberID int64) string { return fmt.Sprintf("holds:%d", memberID) }

// DeskKey names the key that exists while a desk is taken.
func DeskKey(branchID int64, desk int) string { return fmt.Sprintf("desk:%d:%d", branchID, desk) }

// Live holds view counts, holds and desk occupancy.
type Live struct {
	Redis  *redis.Client
	Faults faults.Set
}

// RecordView counts one view of a book's page.
func (l Live) RecordView(ctx context.Context, bookID int64) error {
	member := strconv.FormatInt(bookID, 10)
	pipe := l.Redis.Pipeline()
	pipe.ZIncrBy(ctx, DailyViewKeys[time.Now().Weekday()], 1, member)
	pipe.ZIncrBy(ctx, WeeklyViewsKey, 1, member)
	_, err := pipe.Exec(ctx)
	return err
}

// Trending returns the IDs of the week's most viewed books.
func (l Live) Trending(ctx context.Context) ([]string, error) {
	if l.Faults.On("trending-live") {
		err := l.Redis.ZUnionStore(ctx, WeeklyViewsKey, &redis.ZStore{Keys: DailyViewKeys}).Err() // want trending-live
		if err != nil {
			return nil, err
		}
	}
	return l.Redis.ZRangeArgs(ctx, redis.ZRangeArgs{Key: WeeklyViewsKey, Start: 0, Stop: 9, Rev: true}).Result()
}

// Holds returns the books that a member is waiting for.
func (l Live) Holds(ctx context.Context, memberID int64) ([]json.RawMessage, error) {
	holds := []json.RawMessage{}
	keys, err := l.holdKeys(ctx, memberID)
	if err != nil || len(keys) == 0 {
		return holds, err
	}
	values, err := l.Redis.MGet(ctx, keys...).Result()
	for _, value := range values {
		if text, ok := value.(string); ok {
			holds = append(holds, json.RawMessage(text))
		}
	}
	return holds, err
}

func (l Live) holdKeys(ctx context.Context, memberID int64) ([]string, error) {
	if l.Faults.On("holds-by-pattern") {
		return l.Redis.Keys(ctx, fmt.Sprintf("hold:%d:*", memberID)).Result() // want holds-by-pattern
	}
	return l.Redis.SMembers(ctx, HoldIndexKey(memberID)).Result()
}

// FreeDesks returns the numbers of a branch's unoccupied desks.
func (l Live) FreeDesks(ctx context.Context, branchID int64) ([]int, error) {
	keys := make([]string, DesksPerBranch)
	for i := range keys {
		keys[i] = DeskKey(branchID, i+1)
	}
	if l.Faults.On("desks-each") {
		return l.checkEachDesk(ctx, keys) // want desks-each
	}
	values, err := l.Redis.MGet(ctx, keys...).Result()
	free := []int{}
	for i, value := range values {
		if value == nil {
			free = append(free, i+1)
		}
	}
	return free, err
}

func (l Live) checkEachDesk(ctx context.Context, keys []string) ([]int, error) {
	free := []int{}
	for i, key := range keys {
		taken, err := l.Redis.Exists(ctx, key).Result() // want desks-each
		if err != nil {
			return nil, err
		}
		if taken == 0 {
			free = append(free, i+1)
		}
	}
	return free, nil
}
