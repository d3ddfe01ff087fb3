-- +goose Up
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE profiles (
    id INTEGER PRIMARY KEY,
    key_hash TEXT NOT NULL,
    photos TEXT NOT NULL, -- ids, each with a space after it
    name TEXT NOT NULL,
    bio TEXT NOT NULL,
    age INTEGER NOT NULL,
    gender BIGINT NOT NULL, -- this and the next two are sets of bits
    seeks BIGINT NOT NULL,
    interests BIGINT NOT NULL,
    min_age INTEGER NOT NULL,
    max_age INTEGER NOT NULL,
    max_km BIGINT NOT NULL,
    lat DOUBLE PRECISION NOT NULL,
    lon DOUBLE PRECISION NOT NULL,
    band BIGINT NOT NULL,
    x BIGINT NOT NULL,
    y BIGINT NOT NULL,
    z BIGINT NOT NULL
);
-- A search reads nothing but this.
CREATE INDEX profiles_nearby ON profiles (gender, band, lon, x, y, z, age, seeks, min_age, max_age, max_km, interests);

CREATE TABLE photos (id TEXT PRIMARY KEY, image BLOB NOT NULL);

CREATE TABLE likes (liker BIGINT NOT NULL, liked BIGINT NOT NULL, PRIMARY KEY (liker, liked)) WITHOUT ROWID;

-- Times are Unix milliseconds.
CREATE TABLE visits (host BIGINT NOT NULL, guest BIGINT NOT NULL, at BIGINT NOT NULL, PRIMARY KEY (host, guest)) WITHOUT ROWID;
CREATE INDEX visits_recent ON visits (host, at);

-- Of the two who talk, low has the lower id.
CREATE TABLE messages (id INTEGER PRIMARY KEY, low BIGINT NOT NULL, high BIGINT NOT NULL, sender BIGINT NOT NULL, at BIGINT NOT NULL, text TEXT NOT NULL);
CREATE INDEX messages_between ON messages (low, high, id);
