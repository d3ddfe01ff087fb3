package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/brunt-dev/brunt/examples/match/people"
)

// MaxAtOnce is the most that Profiles reads.
const MaxAtOnce = 10

// ErrFull is for a photo too many.
var ErrFull = fmt.Errorf("a profile has %d photos at most", people.MaxPhotos)

// editable has the columns of values, in its order.
const editable = "name, bio, age, gender, seeks, interests, min_age, max_age, max_km, lat, lon, band, x, y, z"

func values(p *people.Profile) []any {
	x, y, z := p.Place.Point()
	return []any{p.Name, p.Bio, p.Age, people.Genders.Bits(p.Gender), people.Genders.Bits(p.Seeks.Genders...), people.Interests.Bits(p.Interests...),
		p.Seeks.MinAge, p.Seeks.MaxAge, p.Seeks.MaxKm, p.Place.Lat, p.Place.Lon, p.Place.Band(), x, y, z}
}

// parameters is "$first, ..., $last". Statements have a fixed number of them, so that each is prepared once.
func parameters(first, last int) string {
	if first == last {
		return fmt.Sprint("$", first)
	}
	return fmt.Sprint("$", first, ", ", parameters(first+1, last))
}

var (
	insertProfile = `INSERT INTO profiles (` + editable + `, key_hash, photos) VALUES (` + parameters(1, 16) +
		`, '') RETURNING id`
	updateProfile  = `UPDATE profiles SET (` + editable + `) = (` + parameters(1, 15) + `) WHERE id = $16`
	selectProfiles = `SELECT id, photos, name, bio, age, gender, seeks, interests, min_age, max_age, max_km, lat, lon
		FROM profiles WHERE id IN (` + parameters(1, MaxAtOnce) + `)`
)

// digest suits keys because they are random, and too long to guess.
func digest(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:16])
}

// Add returns the new profile's id. Only a hash of its key is kept.
func (s *Store) Add(ctx context.Context, p *people.Profile, key string) (int64, error) {
	return one[int64](ctx, s.db, insertProfile, append(values(p), digest([]byte(key)))...)
}

// Update changes all but the photos.
func (s *Store) Update(ctx context.Context, p *people.Profile) error {
	return exec(ctx, s.db, updateProfile, append(values(p), p.ID)...)
}

// Unlock returns a profile's region, or ErrNone if that is not its key.
func (s *Store) Unlock(ctx context.Context, id int64, key string) (region string, err error) {
	lon, err := one[float64](ctx, s.db, `SELECT lon FROM profiles WHERE id = $1 AND key_hash = $2`,
		id, digest([]byte(key)))
	return people.Place{Lon: lon}.Region(), err
}

// Profiles is those that there are of 1 to MaxAtOnce ids, in no order.
func (s *Store) Profiles(ctx context.Context, ids ...int64) ([]people.Profile, error) {
	arguments := make([]any, MaxAtOnce)
	for i := range arguments {
		arguments[i] = ids[min(i, len(ids)-1)]
	}
	return list(ctx, s.db, func(r row) (p people.Profile, err error) {
		var photos string
		var gender, seeks, interests int64
		err = r.Scan(&p.ID, &photos, &p.Name, &p.Bio, &p.Age, &gender, &seeks, &interests, &p.Seeks.MinAge,
			&p.Seeks.MaxAge, &p.Seeks.MaxKm, &p.Place.Lat, &p.Place.Lon)
		p.Photos, p.Interests = strings.Fields(photos), people.Interests.Words(interests)
		p.Gender, p.Seeks.Genders = strings.Join(people.Genders.Words(gender), ""), people.Genders.Words(seeks)
		return p, err
	}, selectProfiles, arguments...)
}

// IsPhotoID reports whether it has the form of one.
func IsPhotoID(id string) bool { return len(id) == 32 && strings.Trim(id, "0123456789abcdef") == "" }

// AddPhoto returns its id, which is a hash of its bytes. One that the profile has already goes to the end.
func (s *Store) AddPhoto(ctx context.Context, owner int64, image []byte) (string, error) {
	const room = ` FROM profiles WHERE id = $1 AND length(replace(photos, $2, '')) < $3`
	id := digest(image)
	full := people.MaxPhotos * (len(id) + 1)
	if err := exec(ctx, s.db, `INSERT INTO photos SELECT $4, $5`+room+` ON CONFLICT DO NOTHING`,
		owner, id+" ", full, id, image); err != nil {
		return "", err
	}
	_, err := one[int64](ctx, s.db, `UPDATE profiles SET photos = replace(photos, $2, '') || $2 WHERE id = $1 AND length(replace(photos, $2, '')) < $3 RETURNING id`, owner, id+" ", full)
	if errors.Is(err, ErrNone) {
		return "", ErrFull
	}
	return id, err
}

// RemovePhoto takes it off the profile. Its bytes stay, since another may have them too.
func (s *Store) RemovePhoto(ctx context.Context, owner int64, id string) error {
	return exec(ctx, s.db, `UPDATE profiles SET photos = replace(photos, $2, '') WHERE id = $1`, owner, id+" ")
}

// Photo fails with ErrNone for one that there isn't.
func (s *Store) Photo(ctx context.Context, id string) ([]byte, error) {
	return one[[]byte](ctx, s.db, `SELECT image FROM photos WHERE id = $1`, id)
}
