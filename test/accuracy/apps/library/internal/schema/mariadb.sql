CREATE TABLE accounts (member_id BIGINT PRIMARY KEY, balance BIGINT NOT NULL)
SELECT seq AS member_id, 500 + seq % 700 AS balance FROM seq_1_to_20000;

CREATE TABLE ledger (
    id BIGINT AUTO_INCREMENT PRIMARY KEY, card_no VARCHAR(16) NOT NULL, kind VARCHAR(16) NOT NULL,
    pence BIGINT NOT NULL, KEY ledger_card (card_no)
) SELECT seq AS id, 100001 + seq % 20000 AS card_no, 'overdue' AS kind, 20 + seq % 300 AS pence FROM seq_1_to_40000;

CREATE TABLE reconciliations (id BIGINT AUTO_INCREMENT PRIMARY KEY, pence BIGINT NOT NULL);

CREATE TABLE staff_picks (id BIGINT PRIMARY KEY, book_id BIGINT NOT NULL, blurb VARCHAR(200) NOT NULL)
SELECT seq AS id, seq * 3 AS book_id, CONCAT('We could not put it down. ', MD5(seq)) AS blurb FROM seq_1_to_20000;

CREATE TABLE events (
    id BIGINT PRIMARY KEY, branch_id BIGINT NOT NULL, title VARCHAR(80) NOT NULL, starts_at DATETIME NOT NULL,
    KEY events_branch (branch_id, starts_at)
) SELECT seq AS id, 1 + seq % 12 AS branch_id, CONCAT('Reading group ', seq) AS title,
    NOW() - INTERVAL 1500 HOUR + INTERVAL seq HOUR AS starts_at FROM seq_1_to_3000;

CREATE TABLE bookings (event_id BIGINT, member_id BIGINT, PRIMARY KEY (event_id, member_id))
SELECT 1 + seq % 3000 AS event_id, seq AS member_id FROM seq_1_to_6000;

ANALYZE TABLE accounts, ledger, staff_picks, events, bookings
