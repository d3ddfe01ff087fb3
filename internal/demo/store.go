package demo

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"
)

// Match is a person whom a member might like.
type Match struct {
	ID         int                `json:"id"`
	Name       string             `json:"name"`
	Age        int                `json:"age"`
	DistanceKM float64            `json:"distance_km"`
	Interests  []string           `json:"interests"`
	Scores     map[string]float64 `json:"scores"`
}

// Store holds the ranked matches, and counts how often they are viewed.
type Store struct {
	mu      sync.Mutex
	matches []Match
	views   int
	encoded func() ([]byte, error)
}

// NewStore returns a store of n made-up matches.
func NewStore(n int) *Store {
	random := rand.New(rand.NewPCG(1, 2))
	interests := []string{"climbing", "jazz", "baking", "chess", "sailing", "film", "gardening", "running"}
	s := new(Store)
	for id := range n {
		first := random.IntN(len(interests) - 3)
		s.matches = append(s.matches, Match{
			ID: id, Name: fmt.Sprint("member-", id), Age: 20 + random.IntN(40), DistanceKM: 50 * random.Float64(), Interests: interests[first : first+3],
			Scores: map[string]float64{"age": random.Float64(), "distance": random.Float64(), "interests": random.Float64()},
		})
	}
	s.encoded = sync.OnceValues(func() ([]byte, error) { return json.Marshal(s.matches) })
	return s
}

// Matches returns the matches as JSON.
func (s *Store) Matches() ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.views++
	return json.Marshal(s.matches)
}

// MatchesEncodedOnce is Matches with the fix: the lock covers only the count.
func (s *Store) MatchesEncodedOnce() ([]byte, error) {
	s.mu.Lock()
	s.views++
	s.mu.Unlock()
	return s.encoded()
}
