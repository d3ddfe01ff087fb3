CREATE TABLE drivers (id bigint PRIMARY KEY, email text NOT NULL UNIQUE, name text NOT NULL);
INSERT INTO drivers
SELECT n, 'user' || n || '@example.com', 'Driver ' || n FROM generate_series(1, 20000) n;

CREATE TABLE vehicles (id bigint PRIMARY KEY, driver_id bigint NOT NULL, plate text NOT NULL);
INSERT INTO vehicles
SELECT n, 1 + n % 20000, 'EV' || (100000 + n) FROM generate_series(1, 60000) n;
CREATE UNIQUE INDEX vehicles_plate ON vehicles (plate);

CREATE TABLE stations (id bigint PRIMARY KEY, name text NOT NULL, district_id bigint NOT NULL, tariff_id bigint NOT NULL);
INSERT INTO stations
SELECT n, 'Station ' || n, 1 + (n - 1) / 80, 1 + n % 40 FROM generate_series(1, 8000) n;
CREATE INDEX stations_district ON stations (district_id);

CREATE TABLE connectors (id bigint PRIMARY KEY, station_id bigint NOT NULL, plug text NOT NULL, kilowatts int NOT NULL);
INSERT INTO connectors
SELECT n, 1 + (n - 1) / 2, (ARRAY['ccs', 'type2', 'chademo'])[1 + n % 3], 22 + 50 * (n % 4) FROM generate_series(1, 16000) n;
CREATE INDEX connectors_station ON connectors (station_id);

CREATE TABLE charges (
    id bigserial,
    driver_id bigint NOT NULL,
    station_id bigint NOT NULL,
    watt_hours bigint NOT NULL,
    signature text NOT NULL,
    counted boolean NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO charges (driver_id, station_id, watt_hours, signature, counted, started_at)
SELECT 1 + (n * 31) % 20000, 1 + (n * 17) % 8000, 2000 + (n * 97) % 60000, md5(n::text), true,
       now() - (240000 - n) * interval '30 seconds'
FROM generate_series(1, 240000) n;
ALTER TABLE charges ADD PRIMARY KEY (id);
CREATE INDEX charges_driver ON charges (driver_id, started_at DESC);
CREATE INDEX charges_uncounted ON charges (id) WHERE NOT counted;

CREATE TABLE reviews (id bigint PRIMARY KEY, station_id bigint NOT NULL, driver_id bigint NOT NULL, stars int NOT NULL, comment text NOT NULL);
INSERT INTO reviews
SELECT n, 1 + (n * 13) % 8000, 1 + (n * 7) % 20000, 1 + n % 5, 'Easy to find and quick to start, visit ' || n
FROM generate_series(1, 160000) n;
CREATE INDEX reviews_station ON reviews (station_id);

CREATE TABLE reservations (
    id bigserial PRIMARY KEY,
    driver_id bigint NOT NULL,
    station_id bigint NOT NULL,
    code text,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE daily_usage (day date PRIMARY KEY, charges bigint NOT NULL, watt_hours bigint NOT NULL);
INSERT INTO daily_usage SELECT started_at::date, count(*), sum(watt_hours) FROM charges GROUP BY 1;
