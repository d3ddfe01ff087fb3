CREATE TABLE branches AS
SELECT i::bigint AS id, 'Branch ' || i AS name, '09:00-18:00'::text AS hours FROM generate_series(1, 12) i;
ALTER TABLE branches ADD PRIMARY KEY (id);

CREATE TABLE members AS
SELECT i::bigint AS id, (100000 + i)::text AS card_no, 'Member ' || i AS name,
       sha256(((100000 + i) || ':2468')::bytea) AS pin_hash
FROM generate_series(1, 20000) i;
ALTER TABLE members ADD PRIMARY KEY (id), ADD UNIQUE (card_no);

CREATE TABLE authors AS
SELECT i::bigint AS id, 'Author ' || i AS name FROM generate_series(1, 5000) i;
ALTER TABLE authors ADD PRIMARY KEY (id);

CREATE TABLE books AS
SELECT i::bigint AS id, 'The Book of ' || left(md5(i::text), 12) AS title, (1 + i % 5000)::bigint AS author_id,
       (ARRAY['crime', 'history', 'science', 'children'])[1 + i % 4] AS genre,
       '978-0-00-' || (1000000 + i) AS isbn, '978000' || (1000000 + i) AS ean
FROM generate_series(1, 60000) i;
ALTER TABLE books ADD PRIMARY KEY (id), ADD UNIQUE (ean);
CREATE INDEX books_genre ON books (genre, id);

CREATE TABLE copies AS
SELECT i::bigint AS id, ((i + 1) / 2)::bigint AS book_id, false AS on_loan FROM generate_series(1, 120000) i;
ALTER TABLE copies ADD PRIMARY KEY (id);
CREATE INDEX copies_book ON copies (book_id);

CREATE TABLE loans (
    id bigserial, member_id bigint NOT NULL, book_id bigint NOT NULL, copy_id bigint NOT NULL,
    slip_no bigint, due_at timestamptz NOT NULL, returned_at timestamptz
);
INSERT INTO loans (member_id, book_id, copy_id, due_at, returned_at)
SELECT 1 + i % 20000, 1 + i * 7 % 60000, 2 * (1 + i * 7 % 60000),
       now() - (240000 - i) * interval '3 minutes', now() - (240000 - i) * interval '3 minutes'
FROM generate_series(1, 240000) i;
ALTER TABLE loans ADD PRIMARY KEY (id);
CREATE INDEX loans_member ON loans (member_id, due_at);

CREATE TABLE slip_counter (id int PRIMARY KEY, last_no bigint NOT NULL);
INSERT INTO slip_counter VALUES (1, 240000);

CREATE TABLE reviews AS
SELECT i::bigint AS id, (1 + i % 15000)::bigint AS book_id, (1 + i * 13 % 20000)::bigint AS member_id,
       1 + i % 5 AS stars, 'Worth the wait. ' || md5(i::text) AS body
FROM generate_series(1, 45000) i;
ALTER TABLE reviews ADD PRIMARY KEY (id);
CREATE INDEX reviews_book ON reviews (book_id);
