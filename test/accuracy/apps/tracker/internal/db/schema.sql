CREATE TABLE users (id bigint PRIMARY KEY, login text NOT NULL UNIQUE, key_hash bytea NOT NULL);
CREATE TABLE projects (id bigint PRIMARY KEY, name text NOT NULL, commit_count bigint NOT NULL DEFAULT 0);
CREATE TABLE issues (
    id bigint NOT NULL, project_id bigint NOT NULL, title text NOT NULL, state text NOT NULL,
    assignee_id bigint NOT NULL, views bigint NOT NULL
) WITH (fillfactor = 80);
CREATE TABLE labels (issue_id bigint NOT NULL, name text NOT NULL);
CREATE TABLE links (issue_id bigint NOT NULL, pull_number bigint NOT NULL);
CREATE TABLE comments (id bigserial, issue_id bigint NOT NULL, author_id bigint NOT NULL, body text NOT NULL);
CREATE TABLE transitions (id bigserial, issue_id bigint NOT NULL, actor_id bigint NOT NULL, state text NOT NULL);
CREATE TABLE commits (id bigint NOT NULL, project_id bigint NOT NULL, subject text NOT NULL, is_merge bool NOT NULL);
CREATE TABLE reminders (issue_id bigint PRIMARY KEY, sent_at timestamptz NOT NULL);

INSERT INTO users SELECT n, 'user' || n, sha256(('key-user' || n)::bytea) FROM generate_series(1, 500) n;
INSERT INTO projects SELECT n, 'Project ' || n FROM generate_series(1, 10) n;
INSERT INTO issues
SELECT n, (n - 1) / 5000 + 1, 'The importer stops with an error after the upgrade to build ' || n,
    (ARRAY['open', 'started', 'closed'])[n % 3 + 1], n % 500 + 1, n * 7919 % 10007
FROM generate_series(1, 50000) n;
INSERT INTO labels
SELECT n / 2, (ARRAY['bug', 'feature', 'docs', 'urgent', 'backend'])[n % 5 + 1] FROM generate_series(2, 100001) n;
INSERT INTO links SELECT n / 3, n FROM generate_series(3, 15002) n;
INSERT INTO comments (issue_id, author_id, body)
SELECT n / 5, n % 500 + 1, 'I can reproduce this on the latest build.' FROM generate_series(5, 25004) n;
INSERT INTO commits SELECT n, n % 10 + 1, 'Fix issue #' || n % 50000, n % 7 = 0 FROM generate_series(1, 250000) n;
INSERT INTO reminders SELECT n, now() FROM generate_series(1, 2000) n;
UPDATE projects p SET commit_count = c.total
FROM (SELECT project_id, count(*) AS total FROM commits WHERE NOT is_merge GROUP BY 1) c WHERE c.project_id = p.id;

ALTER TABLE issues ADD PRIMARY KEY (id);
CREATE INDEX ON issues (project_id, id);
CREATE INDEX ON labels (issue_id);
CREATE INDEX ON links (issue_id);
CREATE INDEX ON comments (issue_id, id);
CREATE INDEX ON commits (project_id, id);
CREATE INDEX ON reminders (sent_at);

-- The archive stands for a foreign table, and the pause for the round trip to its server.
CREATE FUNCTION archived_title(bigint) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_sleep(0.008);
    RETURN 'Archived issue ' || $1;
END $$;

ANALYZE;
