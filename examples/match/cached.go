package main

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/brunt-dev/brunt/examples/match/people"
	"github.com/brunt-dev/brunt/examples/match/store"
)

// The cache has cards and profiles as JSON, and photos as they are. The 1 is the version of that.
func cardKey(id int64) string    { return "match1:card:" + strconv.FormatInt(id, 10) }
func profileKey(id int64) string { return "match1:profile:" + strconv.FormatInt(id, 10) }
func photoKey(id string) string  { return "match1:photo:" + id }

// cached reads through the cache of the user's region.
func (a *app) cached(ctx context.Context, me user, key string, load func(context.Context) ([]byte, error)) (string, error) {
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
		c.Forget(context.WithoutCancel(ctx), cardKey(id), profileKey(id))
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
	return a.cached(ctx, me, profileKey(me.ID), func(ctx context.Context) ([]byte, error) {
		profile, err := a.loadProfile(ctx, me.ID)
		if err != nil {
			return nil, err
		}
		return json.Marshal(profile)
	})
}

func (a *app) card(ctx context.Context, me user, id int64) (string, error) {
	return a.cached(ctx, me, cardKey(id), func(ctx context.Context) ([]byte, error) {
		profile, err := a.loadProfile(ctx, id)
		if err != nil {
			return nil, err
		}
		return json.Marshal(profile.Card)
	})
}

// cards is card for up to store.MaxAtOnce, in one trip to the cache and at most one to the store. A missing one is empty.
func (a *app) cards(ctx context.Context, me user, ids []int64) ([]string, error) {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = cardKey(id)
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
		loaded[cardKey(profile.ID)] = string(card)
	}
	a.regions[me.Region].Set(ctx, loaded)
	for i, card := range cards {
		if card == "" {
			cards[i] = loaded[keys[i]]
		}
	}
	return cards, nil
}
