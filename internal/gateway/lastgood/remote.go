package lastgood

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/gob"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/internal/gateway/redisstore"
)

const (
	// backlog is how many responses may wait for Redis. Any more are dropped.
	backlog = 256
	// maxUnsent is how many invalidations may wait. Past that, they become one that invalidates everything.
	maxUnsent = 1 << 16
	// maxBatch is how many are sent in one round trip.
	maxBatch    = 256
	resendEvery = 100 * time.Millisecond
	// writtenWithin is how long a response may take to reach Redis.
	writtenWithin = time.Second
	// maxClockSkew is how far another replica's clock is taken to be from ours.
	maxClockSkew = 250 * time.Millisecond
)

// everything is the scope that all responses belong to.
var everything = hash(nil, "everything")

// remote is the cache's part in Redis. Every command has one key, so that it works on a cluster.
type remote struct {
	store   *redisstore.Store
	replica string // tells this cache's clock from those of others
	changes chan change
	wake    chan struct{}
	stop    context.CancelFunc
	// refusals returns the marks that this replica has set and that are still in force.
	refusals func() map[key]invalidation

	mu      sync.Mutex // guards the rest
	unsent  map[key]invalidation
	longest time.Duration // the longest time for which any invalidation had to be remembered
}

// change puts a response under some keys.
type change struct {
	keys     []key
	response *Response
}

type invalidation struct {
	at       time.Time
	remember time.Duration
}

// merge returns one that covers both.
func (i invalidation) merge(other invalidation) invalidation {
	if other.at.After(i.at) {
		i.at = other.at
	}
	return invalidation{i.at, max(i.remember, other.remember)}
}

// putResponse never shortens a key's life, since a response also leads to its variants, which may outlive it.
const putResponse = `
local life = math.max(redis.call('PTTL', KEYS[1]), tonumber(ARGV[2]))
return redis.call('SET', KEYS[1], ARGV[1], 'PX', string.format('%d', life))`

// putInvalidation keeps, for each replica, the latest time at which that invalidated the scope.
const putInvalidation = `
if tonumber(redis.call('HGET', KEYS[1], ARGV[1]) or 0) < tonumber(ARGV[2]) then
	redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
end
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[3]) then
	redis.call('PEXPIRE', KEYS[1], ARGV[3])
end
return 1`

// sinceField is the field of a scope's record that says how far back that goes. Redis may lose a record, as when a
// cluster's node restarts, and with it an invalidation. So a record vouches for no response from before that time.
const sinceField = "since"

// putSince makes a scope's record cover a response that is being written, for all of its life.
const putSince = `
local since = redis.call('HGET', KEYS[1], ARGV[1])
if not since or tonumber(ARGV[2]) < tonumber(since) then
	redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
end
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[3]) then
	redis.call('PEXPIRE', KEYS[1], ARGV[3])
end
return 1`

// readRecord returns a scope's record after the server's INFO, which says which primary the record is from.
// That is empty if the user may not run INFO.
const readRecord = `
local info = redis.pcall('INFO', 'replication')
if type(info) ~= 'string' then info = '' end
local record = redis.call('HGETALL', KEYS[1])
table.insert(record, 1, info)
return record`

// parseRecord takes the result of readRecord.
func parseRecord(result redis.Cmder) (primary string, record map[string]string) {
	texts, err := result.(*redis.Cmd).StringSlice()
	if err != nil || len(texts)%2 != 1 {
		return "", nil
	}
	record = map[string]string{}
	for pair := range slices.Chunk(texts[1:], 2) {
		record[pair[0]] = pair[1]
	}
	return redisstore.PrimaryID(texts[0]), record
}

func newRemote(store *redisstore.Store, refusals func() map[key]invalidation) *remote {
	store.WatchPrimaries()
	ctx, stop := context.WithCancel(context.Background())
	r := &remote{store: store, replica: rand.Text(), stop: stop, refusals: refusals, unsent: map[key]invalidation{}}
	r.changes, r.wake = make(chan change, backlog), make(chan struct{}, 1)
	go r.run(ctx, store.Primaries())
	return r
}

func (r *remote) run(ctx context.Context, primaries []string) {
	resend := time.NewTicker(resendEvery)
	defer resend.Stop()
	for {
		select {
		case c := <-r.changes:
			r.write(c)
		case <-r.wake:
			r.sendUnsent()
		case <-resend.C:
			primaries = r.checkPrimaries(primaries)
			r.sendUnsent()
		case <-ctx.Done():
			return
		}
	}
}

// checkPrimaries returns the present primaries. If one of those from before has been replaced, it makes up for what
// this replica told it: a replaced primary acknowledges writes until its clients learn of the change, so those may
// concern responses that were asked for under its successor.
func (r *remote) checkPrimaries(before []string) []string {
	present := r.store.Primaries()
	isGone := func(id string) bool { return !slices.Contains(present, id) }
	if !slices.ContainsFunc(before, isGone) {
		return present
	}
	for k, i := range r.refusals() {
		r.enqueue([]key{k}, i)
	}
	r.mu.Lock()
	longest := r.longest
	r.mu.Unlock()
	if longest > 0 {
		r.enqueue([]key{everything}, invalidation{time.Now(), longest})
	}
	return present
}

func (r *remote) close() {
	r.stop()
	r.sendUnsent()
}

// pipeline sends the commands that fill adds. A missing key is no error.
func (r *remote) pipeline(fill func(context.Context, redis.Pipeliner)) ([]redis.Cmder, error) {
	return redisstore.Ask(r.store, func(ctx context.Context, client redis.Cmdable) ([]redis.Cmder, error) {
		batch := client.Pipeline()
		fill(ctx, batch)
		return batch.Exec(ctx)
	})
}

func (r *remote) responseName(k key) string { return r.store.Key("reply", string(k[:])) }
func (r *remote) scopeName(k key) string    { return r.store.Key("invalid", string(k[:])) }

func (r *remote) send(c change) {
	select {
	case r.changes <- c:
	default:
	}
}

func (r *remote) write(c change) {
	var encoded bytes.Buffer
	if gob.NewEncoder(&encoded).Encode(c.response) != nil {
		return
	}
	life := max(time.Until(c.response.Until).Milliseconds(), 1)
	r.pipeline(func(ctx context.Context, batch redis.Pipeliner) {
		// The records must also last for a response that replaces this one too soon to be written.
		recordLife := life + writtenWithin.Milliseconds()
		for _, k := range slices.Concat(c.response.scopes, []key{everything}) {
			batch.Eval(ctx, putSince, []string{r.scopeName(k)}, sinceField, c.response.At.UnixMicro(), recordLife)
		}
		for _, k := range c.keys {
			name := r.responseName(k)
			batch.Eval(ctx, putResponse, []string{name}, r.store.Seal(name, encoded.Bytes()), life)
		}
	})
}

func (r *remote) get(k key) *Response {
	name := r.responseName(k)
	results, err := r.pipeline(func(ctx context.Context, batch redis.Pipeliner) { batch.Get(ctx, name) })
	if err != nil {
		return nil
	}
	encoded, authentic := r.store.Unseal(name, []byte(results[0].(*redis.StringCmd).Val()))
	response := new(Response)
	if !authentic || gob.NewDecoder(bytes.NewReader(encoded)).Decode(response) != nil {
		return nil
	}
	return response
}

// invalidate remembers an invalidation until Redis has it. With wait set, it makes the first try itself.
func (r *remote) invalidate(scopes []key, remember time.Duration, wait bool) {
	batch := r.enqueue(scopes, invalidation{time.Now(), remember})
	if wait {
		r.sendInvalidations(batch)
		return
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *remote) enqueue(scopes []key, i invalidation) map[key]invalidation {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.longest = max(r.longest, i.remember)
	if len(r.unsent) >= maxUnsent {
		for _, earlier := range r.unsent {
			i = i.merge(earlier)
		}
		r.unsent = map[key]invalidation{everything: i}
	}
	batch := map[key]invalidation{}
	for _, k := range scopes {
		batch[k] = i.merge(r.unsent[k])
	}
	maps.Copy(r.unsent, batch)
	return batch
}

// sendUnsent stops at the first failure, and after as many as can be waiting.
func (r *remote) sendUnsent() {
	for range maxUnsent/maxBatch + 1 {
		batch := r.nextBatch()
		if len(batch) == 0 || !r.sendInvalidations(batch) || len(batch) < maxBatch {
			return
		}
	}
}

func (r *remote) nextBatch() map[key]invalidation {
	r.mu.Lock()
	defer r.mu.Unlock()
	batch := map[key]invalidation{}
	for k, i := range r.unsent {
		if len(batch) == maxBatch {
			break
		}
		batch[k] = i
	}
	return batch
}

func (r *remote) sendInvalidations(invalidations map[key]invalidation) (sent bool) {
	_, err := r.pipeline(func(ctx context.Context, batch redis.Pipeliner) {
		for k, i := range invalidations {
			name := r.scopeName(k)
			batch.Eval(ctx, putInvalidation, []string{name}, r.replica, i.at.UnixMicro(), i.remember.Milliseconds())
		}
	})
	if err != nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for k, i := range invalidations {
		if r.unsent[k] == i {
			delete(r.unsent, k)
		}
	}
	return true
}

// valid reports whether no replica has invalidated any of those scopes since a response was asked for, and none has
// set any of the marks at all. It reports false if Redis can't say.
func (r *remote) valid(response *Response, scopes, marks []key) bool {
	keys := slices.Concat(marks, scopes, []key{everything})
	askedBefore := func(i int, replica string, at time.Time) bool {
		if replica != response.Replica {
			at = at.Add(maxClockSkew)
		}
		return i < len(marks) || response.Asked.UnixMicro() <= at.UnixMicro()
	}
	// An invalidation leaves unsent only once Redis has it, so this order misses none.
	for i, k := range keys {
		if at, found := r.unsentAt(k); found && askedBefore(i, r.replica, at) {
			return false
		}
	}
	results, err := r.pipeline(func(ctx context.Context, batch redis.Pipeliner) {
		for _, k := range keys {
			batch.Eval(ctx, readRecord, []string{r.scopeName(k)})
		}
	})
	if err != nil {
		return false
	}
	mayBeUnwritten := time.Since(response.At) <= writtenWithin
	for i, result := range results {
		primary, record := parseRecord(result)
		// Replication is asynchronous, so a server that was promoted since may lack an invalidation.
		if !slices.Contains(response.Primaries, primary) {
			return false
		}
		isScope := i >= len(marks)
		if isScope && !covers(record, response) && !mayBeUnwritten {
			return false
		}
		delete(record, sinceField)
		for replica, text := range record {
			micros, err := strconv.ParseInt(text, 10, 64)
			if err != nil || askedBefore(i, replica, time.UnixMicro(micros)) {
				return false
			}
		}
	}
	return true
}

// covers reports whether a scope's record goes back as far as a response.
func covers(record map[string]string, response *Response) bool {
	since, err := strconv.ParseInt(record[sinceField], 10, 64)
	return err == nil && since <= response.At.UnixMicro()
}

func (r *remote) unsentAt(k key) (time.Time, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, found := r.unsent[k]
	return i.at, found
}
