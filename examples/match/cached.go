package main

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/brunt-dev/brunt/examples/match/people"
	"github.com/brunt-dev/brunt/examples/match/store"
)

// keyspace begins each key in the cache. It names the database, since two may share a Redis, and the
// version of what is kept: cards and profiles as JSON, and photos as they are.
type keyspace string

func keyspaceOf(database string) keyspace { return keyspace("match1:" + database) }

func (k keyspace) card(id int64) string { return string(k) + ":card:" + strconv.FormatInt(id, 10) }
func (k keyspace) profile(id int64) string {
	return string(k) + ":profile:" + strconv.FormatInt(id, 10)
}
func (k keyspace) photo(id string) string { return string(k) + ":photo:" + id }

// cached reads through the cache of the user's region.
func (a *app) cached(
	ctx context.Context, me user, key string, load func(context.Context) ([]byte, error),
) (string, error) {
	near := a.regions[me.Region]
	if value := near.Get(ctx, key); value != "" {
		return value, nil
	}
	fill := func(ctx context.Context) (string, error) {
		loaded, err := load(ctx)
		value := string(loaded)
		if err == nil {
			near.Set(ctx, map[string]string{key: value})
		}
		return value, err
	}
	if a.loads == nil {
		return fill(ctx)
	}
	value, err, _ := a.loads.Do(me.Region+key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxWork) // the others still want it if the first gives up
		defer cancel()
		return fill(ctx)
	})
	return value.(string), err
}

// forget follows a change to a profile, and goes on if the client has gone.
func (a *app) forget(ctx context.Context, id int64) {
	for _, c := range a.caches {
		c.Forget(context.WithoutCancel(ctx), a.keys.card(id), a.keys.profile(id))
	}
}

func (a *app) loadProfile(ctx context.Context, id int64) (people.Profile, error) {
	found, err := a.store.Profiles(ctx, id)
	if err != nil {
		return people.Profile{}, err
	} else if len(found) == 0 {
		return people.Profile{}, store.ErrNone
	}
	return found[0], nil
}

func (a *app) ownProfile(ctx context.Context, me user) (string, error) {
	return a.cached(ctx, me, a.keys.profile(me.ID), func(ctx context.Context) ([]byte, error) {
		profile, err := a.loadProfile(ctx, me.ID)
		if err != nil {
			return nil, err
		}
		return json.Marshal(profile)
	})
}

func (a *app) card(ctx context.Context, me user, id int64) (string, error) {
	return a.cached(ctx, me, a.keys.card(id), func(ctx context.Context) ([]byte, error) {
		profile, err := a.loadProfile(ctx, id)
		if err != nil {
			return nil, err
		}
		return json.Marshal(profile.Card)
	})
}

// cards is card for up to store.MaxAtOnce, in one trip to the cache and at most one to the store. A missing one is
// empty.
func (a *app) cards(ctx context.Context, me user, ids []int64) ([]string, error) {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = a.keys.card(id)
	}
	var missed []int64
	cards := a.regions[me.Region].GetAll(ctx, keys)
	for i, card := range cards {
		if card == "" {
			missed = append(missed, ids[i])
		}
	}
	if missed == nil {
		return cards, nil
	}
	profiles, err := a.store.Profiles(ctx, missed...)
	if err != nil {
		return nil, err
	}
	loaded := map[string]string{}
	for _, profile := range profiles {
		card, _ := json.Marshal(profile.Card)
		loaded[a.keys.card(profile.ID)] = string(card)
	}
	a.regions[me.Region].Set(ctx, loaded)
	for i, card := range cards {
		if card == "" {
			cards[i] = loaded[keys[i]]
		}
	}
	return cards, nil
}
