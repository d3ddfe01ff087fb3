CREATE TABLE users AS
SELECT n::bigint AS id, 'learner' || n AS name, encode(sha256('open-sesame'), 'hex') AS password_hash,
       (hashint4(n) & 65535) AS points, NULL::bigint AS last_lesson_id
FROM generate_series(1, 40000) n;
ALTER TABLE users ADD PRIMARY KEY (id);

CREATE TABLE courses AS
SELECT n::bigint AS id,
       (ARRAY['python', 'statistics', 'drawing', 'spanish', 'finance', 'guitar', 'chemistry'])[1 + n % 7] || ' ' ||
       (ARRAY['for complete beginners', 'in practice, with projects', 'from theory to the workplace'])[1 + n % 3] ||
       ', edition ' || n AS title,
       repeat('Learn at your own pace. ', 10) AS summary, 1900 + n % 50 * 100 AS price_cents,
       CASE WHEN n <= 3 THEN 90000 ELSE 0 END::bigint AS review_count
FROM generate_series(1, 15000) n;
ALTER TABLE courses ADD PRIMARY KEY (id);

CREATE TABLE lessons AS
SELECT n::bigint AS id, (1 + (n - 1) / 80)::bigint AS course_id, 'Lesson ' || (1 + (n - 1) % 80) AS title
FROM generate_series(1, 16000) n;
ALTER TABLE lessons ADD PRIMARY KEY (id);
CREATE INDEX ON lessons (course_id);

CREATE TABLE positions AS
SELECT (1 + n % 2000)::bigint AS user_id, (1 + n / 2000)::bigint AS lesson_id, n % 600 AS seconds
FROM generate_series(0, 39999) n;
ALTER TABLE positions ADD PRIMARY KEY (user_id, lesson_id);

CREATE TABLE enrollments AS
SELECT (1 + n % 40000)::bigint AS user_id, (1 + n / 40000)::bigint AS course_id, 'active'::text AS status,
       'ch_' || n AS reference, now() + n * interval '10 minutes' AS expires_at
FROM generate_series(0, 159999) n;
ALTER TABLE enrollments ADD PRIMARY KEY (course_id, user_id);
CREATE INDEX ON enrollments (expires_at);

CREATE TABLE reviews AS
SELECT n::bigint AS id, (1 + n % 3)::bigint AS course_id, (1 + n % 40000)::bigint AS user_id, 1 + n % 5 AS stars,
       false AS hidden
FROM generate_series(1, 270000) n;
CREATE INDEX ON reviews (course_id, id);

CREATE TABLE certificates AS
SELECT 'CERT-' || n AS code, (1 + n % 40000)::bigint AS user_id, (1 + n % 200)::bigint AS course_id
FROM generate_series(1, 200000) n;
ALTER TABLE certificates ADD PRIMARY KEY (code);

CREATE TABLE weekly_stats AS
SELECT c::bigint AS course_id, w AS week, 100 + c * w % 90 AS learners, c * w % 40 AS completed
FROM generate_series(1, 200) c, generate_series(1, 12) w;
ALTER TABLE weekly_stats ADD PRIMARY KEY (course_id, week);

CREATE TABLE watch_totals AS SELECT n AS shard, 0::bigint AS seconds FROM generate_series(0, 255) n;
ALTER TABLE watch_totals ADD PRIMARY KEY (shard);

CREATE TABLE comments (id bigserial PRIMARY KEY, lesson_id bigint, user_id bigint, body text);
