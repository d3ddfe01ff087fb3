package store

import "context"

// Listing is a home for rent.
type Listing struct {
	ID           int64  `json:"id"`
	Destination  string `json:"destination"`
	Title        string `json:"title"`
	Description  string `json:"description"`
	Zone         string `json:"zone"`
	NightlyCents int64  `json:"nightly_cents"`
	AmenityCodes string `json:"amenity_codes"`
}

// Card is a listing as search results show it.
type Card struct {
	ID           int64  `json:"id"`
	HostID       int64  `json:"-"`
	Title        string `json:"title"`
	NightlyCents int64  `json:"nightly_cents"`
	Host         string `json:"host"`
	Cover        string `json:"cover"`
	PercentOff   int64  `json:"percent_off"`
}

// Pin is a listing's place on the map.
type Pin struct {
	ID  int64   `json:"id"`
	Lat float64 `json:"lat"`
	Lng float64 `json:"lng"`
}

// Review is a guest's opinion of a stay.
type Review struct {
	Stars int    `json:"stars"`
	Body  string `json:"body"`
}

// Amenity describes a feature of a home in one language.
type Amenity struct {
	Locale string `json:"locale"`
	Code   string `json:"code"`
	Label  string `json:"label"`
	Hint   string `json:"hint"`
}

// Listings is the repository of homes and what describes them.
type Listings struct{ DB Querier }

// Get returns one listing.
func (r Listings) Get(ctx context.Context, id int64) (Listing, error) {
	fields := func(l *Listing) []any {
		return []any{&l.ID, &l.Destination, &l.Title, &l.Description, &l.Zone, &l.NightlyCents, &l.AmenityCodes}
	}
	return queryOne(ctx, r.DB, fields,
		`SELECT id, destination, title, description, zone, nightly_cents, amenities FROM listings WHERE id = $1`, id)
}

// Search returns the best-rated homes that are large enough, without their hosts and covers.
func (r Listings) Search(ctx context.Context, destination string, guests int) ([]Card, error) {
	fields := func(c *Card) []any { return []any{&c.ID, &c.HostID, &c.Title, &c.NightlyCents} }
	return queryAll(ctx, r.DB, fields, `SELECT id, host_id, title, nightly_cents FROM listings
		WHERE destination = $1 AND sleeps >= $2 ORDER BY rating DESC, id LIMIT 24`, destination, guests)
}

// SearchCards is Search with each card's host and cover filled in.
func (r Listings) SearchCards(ctx context.Context, destination string, guests int) ([]Card, error) {
	fields := func(c *Card) []any { return []any{&c.ID, &c.Title, &c.NightlyCents, &c.Host, &c.Cover} }
	return queryAll(ctx, r.DB, fields, `SELECT l.id, l.title, l.nightly_cents,
			(SELECT name FROM hosts WHERE id = l.host_id),
			(SELECT url FROM photos WHERE listing_id = l.id AND position = 1)
		FROM listings l WHERE destination = $1 AND sleeps >= $2 ORDER BY rating DESC, id LIMIT 24`, destination, guests)
}

// Cover returns the address of a listing's first photo.
func (r Listings) Cover(ctx context.Context, id int64) (string, error) {
	return queryOne(ctx, r.DB, scalar[string], `SELECT url FROM photos WHERE listing_id = $1 AND position = 1`, id)
}

// HostName returns a host's display name.
func (r Listings) HostName(ctx context.Context, hostID int64) (string, error) {
	return queryOne(ctx, r.DB, scalar[string], `SELECT name FROM hosts WHERE id = $1`, hostID)
}

// Pins returns the place of every listing, ordered by id.
func (r Listings) Pins(ctx context.Context) ([]Pin, error) {
	fields := func(p *Pin) []any { return []any{&p.ID, &p.Lat, &p.Lng} }
	return queryAll(ctx, r.DB, fields, `SELECT id, lat, lng FROM listings ORDER BY id`)
}

// Reviews returns a listing's latest reviews.
func (r Listings) Reviews(ctx context.Context, id int64) ([]Review, error) {
	fields := func(v *Review) []any { return []any{&v.Stars, &v.Body} }
	return queryAll(ctx, r.DB, fields,
		`SELECT stars, body FROM reviews WHERE listing_id = $1 ORDER BY id DESC LIMIT 10`, id)
}

// Amenities returns the amenity texts of one locale, or of all if locale is empty.
func (r Listings) Amenities(ctx context.Context, locale string) ([]Amenity, error) {
	fields := func(a *Amenity) []any { return []any{&a.Locale, &a.Code, &a.Label, &a.Hint} }
	return queryAll(ctx, r.DB, fields,
		`SELECT locale, code, label, hint FROM amenity_texts WHERE $1 IN ('', locale)`, locale)
}
