package tlsserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/internal/gateway/redisstore"
	"github.com/brunt-dev/brunt/internal/input"
)

func agreeInRedis(store *redisstore.Store, proposed keys, length time.Duration) (keys, error) {
	proposed = maps.Clone(proposed) // a late call outlives ours
	return redisstore.Ask(store, func(ctx context.Context, client redis.Cmdable) (keys, error) {
		agreed := keys{}
		name := func(period int64) string { return store.Key("ticket", fmt.Sprint(period, length)) }
		batch, answers := client.Pipeline(), map[int64]*redis.StringCmd{}
		for period, key := range proposed {
			batch.SetNX(ctx, name(period), store.Seal(name(period), key[:]), 3*length)
			answers[period] = batch.Get(ctx, name(period))
		}
		_, err := batch.Exec(ctx)
		for period, answer := range answers {
			if key, ok := store.Unseal(name(period), []byte(answer.Val())); ok && len(key) == len(ticketKey{}) {
				agreed[period] = ticketKey(key)
			}
		}
		return agreed, err
	})
}

const fileFormat = 1

type keyFile struct {
	Format int              `json:"format"`
	Keys   map[int64][]byte `json:"keys"`
}

// agreeInFile takes no lock. If two replicas write at once, both have the later one's keys after their next look.
func agreeInFile(path string, proposed keys) (keys, error) {
	var was keyFile
	if text, err := input.ReadText(path, maxFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	} else if len(text) > 0 && (json.Unmarshal(text, &was) != nil || was.Format != fileFormat) {
		return nil, fmt.Errorf("%s is not a file of ticket keys in format %d, and is left as it is", path, fileFormat)
	}
	agreed, next, lacking := keys{}, keyFile{fileFormat, map[int64][]byte{}}, false
	for period, key := range proposed {
		if theirs := was.Keys[period]; len(theirs) == len(key) {
			key = ticketKey(theirs)
		} else {
			lacking = true
		}
		agreed[period], next.Keys[period] = key, key[:]
	}
	if !lacking {
		return agreed, nil
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".tickets-")
	if err != nil {
		return agreed, err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(json.NewEncoder(draft).Encode(next), draft.Close()); err != nil {
		return agreed, err
	}
	return agreed, os.Rename(draft.Name(), path)
}
