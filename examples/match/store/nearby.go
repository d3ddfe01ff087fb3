package store

import (
	"context"
	"fmt"
	"math"

	"github.com/brunt-dev/brunt/examples/match/people"
	"github.com/brunt-dev/brunt/examples/match/scoring"
)

var selectNearby = fmt.Sprintf(`
	SELECT id, age, interests, squared FROM (
		SELECT id, age, interests, max_km, (x-$1)*(x-$1) + (y-$2)*(y-$2) + (z-$3)*(z-$3) AS squared
		FROM profiles
		WHERE gender IN ($13, $14, $15) AND band IN (%s) AND lon BETWEEN $4 AND $5
			AND age BETWEEN $6 AND $7 AND $8 BETWEEN min_age AND max_age AND seeks & $9 <> 0 AND id <> $10
	) AS boxed
	WHERE squared <= $11 AND squared <= max_km * max_km * 1000000 AND id NOT IN (SELECT liked FROM likes WHERE liker = $12)
	ORDER BY squared, id LIMIT %d`, parameters(16, 15+people.MaxBands), scoring.MaxCandidates)

// Nearby appends the nearest of those who suit the seeker, whom the seeker suits, and whom the seeker has not liked
// yet.
func (s *Store) Nearby(
	ctx context.Context, to []scoring.Candidate, seeker *people.Profile,
) ([]scoring.Candidate, error) {
	seeks := seeker.Seeks
	x, y, z := seeker.Place.Point()
	box, metres := seeker.Place.Around(seeks.MaxKm), 1000*int64(seeks.MaxKm)
	arguments := make([]any, 0, 15+people.MaxBands)
	arguments = append(arguments, x, y, z, box.West, box.East, seeks.MinAge, seeks.MaxAge, seeker.Age,
		people.Genders.Bits(seeker.Gender), seeker.ID, metres*metres, seeker.ID)
	for i := range 3 { // a stored profile names each once
		arguments = append(arguments, people.Genders.Bits(seeks.Genders[min(i, len(seeks.Genders)-1)]))
	}
	for i := range int64(people.MaxBands) {
		arguments = append(arguments, min(box.FirstBand+i, box.LastBand))
	}
	var c scoring.Candidate
	var squared int64
	into := []any{&c.ID, &c.Age, &c.Interests, &squared}
	err := s.db.query(ctx, selectNearby, arguments, func(r row) error {
		err := r.Scan(into...)
		c.Km = int64(math.Ceil(math.Sqrt(float64(squared)) / 1000))
		to = append(to, c)
		return err
	})
	return to, err
}
