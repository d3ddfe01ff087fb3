CREATE TABLE tariffs (id bigint NOT NULL, name varchar(40) NOT NULL, cents_per_kwh int NOT NULL, KEY tariffs_id (id));
INSERT INTO tariffs SELECT seq, CONCAT('Tariff ', seq), 30 + seq FROM seq_1_to_40;

CREATE TABLE cards (
    id bigint PRIMARY KEY,
    card_number varchar(20) NOT NULL,
    driver_id bigint NOT NULL,
    blocked boolean NOT NULL,
    UNIQUE KEY cards_number (card_number)
);
INSERT INTO cards SELECT seq, 7000000 + seq, 1 + seq % 20000, seq % 50 = 0 FROM seq_1_to_120000;

CREATE TABLE invoices (
    id bigint PRIMARY KEY,
    driver_id bigint NOT NULL,
    total_cents bigint NOT NULL,
    issued_at datetime NOT NULL,
    KEY invoices_issued (issued_at)
);
INSERT INTO invoices
SELECT seq, 1 + seq % 20000, 500 + (seq * 37) % 9000, NOW() - INTERVAL (60000 - seq) MINUTE FROM seq_1_to_60000;

CREATE TABLE wallets (driver_id bigint PRIMARY KEY, balance_cents bigint NOT NULL);
INSERT INTO wallets SELECT seq, 2500 FROM seq_1_to_20000;

CREATE TABLE wallet_entries (
    id bigint AUTO_INCREMENT PRIMARY KEY,
    driver_id bigint NOT NULL,
    cents bigint NOT NULL,
    created_at datetime NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE offers (id bigint PRIMARY KEY, title varchar(120) NOT NULL);
INSERT INTO offers SELECT seq, CONCAT('A free coffee while you charge, offer ', seq) FROM seq_1_to_60000;
