// Package scoring is the service that says how well candidates suit a seeker, and its client.
package scoring

import (
	"math/bits"
)

// MaxCandidates is the most in one request.
const MaxCandidates = 100

// Candidate is what the score depends on. The seeker is one too, whose Km is the furthest that it would go.
type Candidate struct {
	ID        int64 `json:"id"`
	Age       int64 `json:"age"`
	Interests int64 `json:"interests"` // as bits
	Km        int64 `json:"km"`
}

// Request asks for a score for each candidate.
type Request struct {
	Seeker     Candidate   `json:"seeker"`
	Candidates []Candidate `json:"candidates"`
}

// Score is from 0 to 1,000: half for the interests in common, and a quarter each for being near in age and in place.
func Score(seeker, c Candidate) int64 {
	shared, either := bits.OnesCount64(uint64(seeker.Interests&c.Interests)), bits.OnesCount64(uint64(seeker.Interests|c.Interests))
	years, reach := max(seeker.Age-c.Age, c.Age-seeker.Age), max(seeker.Km, 1)
	return int64(500*shared/max(either, 1)) + max(0, 250-20*years) + max(0, 250-250*c.Km/reach)
}
