package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/brunt-dev/brunt/examples/match/people"
	"github.com/brunt-dev/brunt/examples/match/scoring"
	"github.com/brunt-dev/brunt/examples/match/store"
)

// matchContext is the memory of one search. All that it holds is bounded by scoring.MaxCandidates.
type matchContext struct {
	scoring.Call
	seeker   people.Profile
	order    []int // of the candidates, the best first
	best     []int64
	response bytes.Buffer
}

// reset leaves nothing of one user's for the next. The seeker matters most: JSON leaves alone the fields that it lacks.
func (m *matchContext) reset() {
	m.Call.Reset()
	m.response.Reset()
	m.seeker, m.order, m.best = people.Profile{}, m.order[:0], m.best[:0]
}

func (a *app) getMatches(ctx context.Context, c *gin.Context, me user) error {
	var m *matchContext
	if a.contexts != nil {
		m, _ = a.contexts.Get().(*matchContext)
		defer func() {
			m.reset()
			a.contexts.Put(m)
		}()
	}
	if m == nil {
		m = new(matchContext)
	}
	if err := a.rank(ctx, m, me); err != nil {
		return err
	}
	cards, err := a.cards(ctx, me, m.best)
	if err != nil {
		return err
	}
	// The cards are JSON already, and the rest is numbers.
	m.response.WriteString(`{"matches":[`)
	for i, separator := 0, ""; i < len(cards); i++ {
		if at := m.order[i]; cards[i] != "" {
			fmt.Fprintf(&m.response, `%s{"score":%d,"km":%d,"profile":%s}`,
				separator, m.Scores[at], m.Candidates[at].Km, cards[i])
			separator = ","
		}
	}
	m.response.WriteString("]}")
	c.Header("Content-Length", strconv.Itoa(m.response.Len()))
	c.Data(http.StatusOK, jsonType, m.response.Bytes())
	return nil
}

func (a *app) rank(ctx context.Context, m *matchContext, me user) error {
	profile, err := a.ownProfile(ctx, me)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(profile), &m.seeker); err != nil {
		return err
	}
	m.Candidates, err = a.store.Nearby(ctx, m.Candidates, &m.seeker)
	if err != nil || len(m.Candidates) == 0 {
		return err
	}
	m.Seeker = scoring.Candidate{
		ID:        me.ID,
		Age:       int64(m.seeker.Age),
		Interests: people.Interests.Bits(m.seeker.Interests...),
		Km:        int64(m.seeker.Seeks.MaxKm),
	}
	if err := a.scorer.Score(ctx, &m.Call); err != nil {
		return err
	}
	for i := range m.Candidates {
		m.order = append(m.order, i)
	}
	slices.SortFunc(m.order, func(i, j int) int { return cmp.Or(cmp.Compare(m.Scores[j], m.Scores[i]), i-j) })
	for _, at := range m.order[:min(len(m.order), store.MaxAtOnce)] {
		m.best = append(m.best, m.Candidates[at].ID)
	}
	return nil
}
