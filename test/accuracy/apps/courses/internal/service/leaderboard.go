package service

import (
	"context"
	"slices"
	"sort"
	"sync"

	"accuracy.example/courses/internal/faults"
	"accuracy.example/courses/internal/store"
)

const boardSize = 10

// Standing is a learner's entry on the leaderboard.
type Standing struct {
	Name   string `json:"name"`
	Points int    `json:"points"`
}

// Leaderboard ranks all learners by their points.
type Leaderboard struct {
	mu      sync.Mutex
	byUser  map[int64]*Standing
	leaders []*Standing
}

func NewLeaderboard(ctx context.Context, db *store.Store) (*Leaderboard, error) {
	users, err := db.UsersByPoints(ctx)
	if err != nil {
		return nil, err
	}
	board := &Leaderboard{byUser: make(map[int64]*Standing, len(users))}
	for i, user := range users {
		standing := &Standing{Name: user.Name, Points: user.Points}
		board.byUser[user.ID] = standing
		if i < boardSize {
			board.leaders = append(board.leaders, standing)
		}
	}
	return board, nil
}

// Award gives a learner points, and returns their total.
func (b *Leaderboard) Award(userID int64, points int) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	standing := b.byUser[userID]
	standing.Points += points
	if !slices.Contains(b.leaders, standing) {
		b.leaders = append(b.leaders, standing)
	}
	slices.SortFunc(b.leaders, func(x, y *Standing) int { return y.Points - x.Points })
	b.leaders = b.leaders[:min(len(b.leaders), boardSize)]
	return standing.Points
}

// Top returns the leading learners.
func (b *Leaderboard) Top() []Standing {
	b.mu.Lock() // want board-order
	defer b.mu.Unlock()
	ranked := b.leaders
	if faults.On("board-order") {
		ranked = make([]*Standing, 0, len(b.byUser))
		for _, standing := range b.byUser {
			ranked = append(ranked, standing)
		}
		ahead := func(i, j int) bool { return ranked[i].Points > ranked[j].Points }
		sort.SliceStable(ranked, ahead) // want board-order
	}
	top := make([]Standing, min(len(ranked), boardSize))
	for i := range top {
		top[i] = *ranked[i]
	}
	return top
}
