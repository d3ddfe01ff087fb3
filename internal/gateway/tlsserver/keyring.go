package tlsserver

import (
	"crypto/rand"
	"crypto/tls"
	"maps"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/redisstore"
)

type ticketKey = [32]byte

// keys has one for each period, by the Unix millisecond at which that begins.
type keys map[int64]ticketKey

// Keyring has a random key for each period of the clock. It seals with the present one,
// and opens with the last and the next too, so replicas need not turn at the same moment.
// Each replica proposes a key for each period, and the first to reach the store wins.
type Keyring struct {
	sealer tls.Config // serves only to hold the keys, since a config in use can't share them with its successor
	period time.Duration
	agree  func(proposed keys) (keys, error)
	own    keys // keys that were proposed and lost, but may have sealed tickets
	agreed keys
}

// NewKeyring must be synced before use. store is needed only if c says so.
func NewKeyring(c config.Tickets, store *redisstore.Store) *Keyring {
	k := &Keyring{
		period: c.Rotate,
		own:    keys{},
		agreed: keys{},
		agree:  func(proposed keys) (keys, error) { return proposed, nil },
	}
	if c.Redis {
		k.agree = func(proposed keys) (keys, error) { return agreeInRedis(store, proposed, c.Rotate) }
	} else if c.File != "" {
		k.agree = func(proposed keys) (keys, error) { return agreeInFile(c.File, proposed) }
	}
	return k
}

// Sync is to be called every second or so, from one goroutine. If it fails, the keys still turn, as this replica's own.
func (k *Keyring) Sync(now time.Time) error {
	length := k.period.Milliseconds()
	present := now.UnixMilli() / length * length
	periods, proposed := []int64{present, present - length, present + length}, keys{}
	for _, period := range periods {
		key, known := k.agreed[period]
		if !known {
			rand.Read(key[:])
		}
		proposed[period] = key
	}
	theirs, err := k.agree(proposed)
	maps.DeleteFunc(k.own, func(period int64, _ ticketKey) bool { return !slices.Contains(periods, period) })
	var ring []ticketKey
	for _, period := range periods {
		if key, found := theirs[period]; found && key != proposed[period] {
			k.own[period], proposed[period] = proposed[period], key
		}
		ring = append(ring, proposed[period])
	}
	k.agreed = proposed
	k.sealer.SetSessionTicketKeys(slices.AppendSeq(ring, maps.Values(k.own)))
	return err
}
