CREATE TABLE wards (id bigint PRIMARY KEY, name text NOT NULL);
INSERT INTO wards SELECT n, 'Ward ' || n FROM generate_series(1, 600) n;

CREATE TABLE staff (
    id bigint PRIMARY KEY,
    ward_id bigint NOT NULL,
    email text NOT NULL UNIQUE,
    name text NOT NULL,
    grade text NOT NULL
);
INSERT INTO staff
SELECT n, n % 600 + 1, 'user' || n || '@example.com', 'Nurse ' || n, 'band ' || (n % 6 + 2)
FROM generate_series(1, 24000) n;

CREATE TABLE qualifications (staff_id bigint NOT NULL, skill text NOT NULL);
INSERT INTO qualifications
SELECT n * 4, (ARRAY['triage', 'theatre', 'dialysis'])[n % 3 + 1] FROM generate_series(1, 6000) n;
CREATE INDEX qualifications_staff ON qualifications (staff_id);

CREATE TABLE shifts (
    id bigint PRIMARY KEY,
    staff_id bigint NOT NULL,
    ward_id bigint NOT NULL,
    starts_at timestamptz NOT NULL,
    hours int NOT NULL
);
INSERT INTO shifts
SELECT n, n % 24000 + 1, (n % 24000 + 1) % 600 + 1, timestamptz '2025-01-01' + n * interval '1 minute', 6 + n % 7
FROM generate_series(1, 288000) n ORDER BY 3, 4;
CREATE INDEX shifts_staff ON shifts (staff_id, starts_at);
CREATE INDEX shifts_ward ON shifts (ward_id, starts_at);

CREATE TABLE notices (id bigint PRIMARY KEY, title text NOT NULL, posted_at timestamptz);
INSERT INTO notices
SELECT n, 'Notice ' || md5(n::text), timestamptz '2020-01-01' + n * interval '20 minutes'
FROM generate_series(1, 120000) n;
CREATE INDEX notices_posted ON notices (posted_at);

CREATE TABLE leave_requests (
    id bigserial PRIMARY KEY,
    staff_id bigint NOT NULL REFERENCES staff,
    days int NOT NULL,
    reason text NOT NULL
);
INSERT INTO leave_requests (staff_id, days, reason)
SELECT n, n % 10 + 1, 'holiday' FROM generate_series(1, 5000) n;
