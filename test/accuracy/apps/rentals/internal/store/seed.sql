CREATE TABLE guests (id bigint PRIMARY KEY, email text NOT NULL UNIQUE, code_hash bytea NOT NULL);
INSERT INTO guests
SELECT n, 'guest' || n || '@example.com', sha256('open-sesame') FROM generate_series(1, 5000) n;

CREATE TABLE hosts (id bigint PRIMARY KEY, name text NOT NULL);
INSERT INTO hosts SELECT n, 'Host ' || n FROM generate_series(1, 4000) n;

CREATE TABLE destinations (id bigint PRIMARY KEY, slug text NOT NULL UNIQUE, zone text NOT NULL, lat float8, lng float8);
INSERT INTO destinations VALUES
    (1, 'lisbon', 'Europe/Lisbon', 38.72, -9.14), (2, 'porto', 'Europe/Lisbon', 41.15, -8.61),
    (3, 'seville', 'Europe/Madrid', 37.39, -5.98), (4, 'palma', 'Europe/Madrid', 39.57, 2.65),
    (5, 'nice', 'Europe/Paris', 43.70, 7.27), (6, 'annecy', 'Europe/Paris', 45.90, 6.13),
    (7, 'florence', 'Europe/Rome', 43.77, 11.26), (8, 'palermo', 'Europe/Rome', 38.12, 13.36),
    (9, 'split', 'Europe/Zagreb', 43.51, 16.44), (10, 'chania', 'Europe/Athens', 35.51, 24.02),
    (11, 'galway', 'Europe/Dublin', 53.27, -9.06), (12, 'bath', 'Europe/London', 51.38, -2.36);

CREATE TABLE listings (
    id bigint PRIMARY KEY, destination text NOT NULL, host_id bigint NOT NULL, title text NOT NULL,
    description text NOT NULL, zone text NOT NULL, sleeps int NOT NULL, nightly_cents bigint NOT NULL,
    rating float8 NOT NULL, lat float8 NOT NULL, lng float8 NOT NULL, amenities text NOT NULL
);
SELECT setseed(0.42);
INSERT INTO listings
SELECT n, d.slug, 1 + n % 4000,
    (ARRAY['Sunny loft', 'Garden cottage', 'Stone townhouse', 'Quiet studio', 'Family villa'])[1 + n % 5]
        || ' in ' || initcap(d.slug),
    repeat('A bright home close to the market, with a terrace for long evenings. ', 4),
    d.zone, 2 + n % 7, 6000 + n * 37 % 20000, round((3.5 + random() * 1.5)::numeric, 2),
    d.lat + (random() - 0.5) * 0.3, d.lng + (random() - 0.5) * 0.3,
    (SELECT string_agg('amenity-' || (n + k * 7) % 100, ',') FROM generate_series(1, 8) k)
FROM generate_series(1, 12000) n JOIN destinations d ON d.id = 1 + n % 12 ORDER BY n;
CREATE INDEX ON listings (destination, rating DESC, id);

CREATE TABLE photos (listing_id bigint NOT NULL, position int NOT NULL, url text NOT NULL);
INSERT INTO photos
SELECT l, p, '/media/' || l || '/' || p || '.jpg' FROM generate_series(1, 12000) l, generate_series(1, 3) p;
ALTER TABLE photos ADD PRIMARY KEY (listing_id, position);

CREATE TABLE amenity_texts (locale text, code text, label text NOT NULL, hint text NOT NULL, PRIMARY KEY (locale, code));
INSERT INTO amenity_texts
SELECT locale, 'amenity-' || n, 'Amenity ' || n || ' (' || locale || ')',
    'Included in the price of every stay. Ask your host for details before you arrive.'
FROM generate_series(0, 99) n, string_to_table(
    'en de fr es it pt nl sv da nb fi pl cs sk hu ro bg el hr sl et lv lt tr uk ja ko zh he ar', ' ') locale;

CREATE TABLE reviews (id bigserial PRIMARY KEY, listing_id bigint NOT NULL, stars int NOT NULL, body text NOT NULL);
INSERT INTO reviews (listing_id, stars, body)
SELECT 1 + n / 4, 3 + n % 3, 'Spotless, and exactly as pictured. We would happily stay again.'
FROM generate_series(0, 47999) n;
CREATE INDEX ON reviews (listing_id, id DESC);

CREATE TABLE bookings (
    id bigserial PRIMARY KEY, reference text NOT NULL, listing_id bigint NOT NULL, guest_id bigint NOT NULL,
    check_in date NOT NULL, check_out date NOT NULL, total_cents bigint NOT NULL, status text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO bookings (reference, listing_id, guest_id, check_in, check_out, total_cents, status)
SELECT upper(left(md5(n::text), 12)), 1 + n / 5, 1 + n % 5000,
    date '2030-01-10' + n % 5 * 65 + n % 47, date '2030-01-14' + n % 5 * 65 + n % 47, 30000 + n % 50000, 'confirmed'
FROM generate_series(0, 59999) n;
CREATE UNIQUE INDEX ON bookings (reference);
CREATE INDEX ON bookings (listing_id, check_in);
CREATE INDEX ON bookings (guest_id, id DESC);
CREATE INDEX ON bookings (created_at) WHERE status = 'pending';

CREATE TABLE messages (id bigserial PRIMARY KEY, booking_id bigint NOT NULL, body text NOT NULL);

ANALYZE;
