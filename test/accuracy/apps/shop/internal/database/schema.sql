CREATE TABLE customers (id bigint PRIMARY KEY, email text NOT NULL UNIQUE, secret_digest bytea NOT NULL);
INSERT INTO customers
SELECT n, 'customer' || n || '@shop.example', sha256('open-sesame') FROM generate_series(1, 2000) n;

CREATE TABLE resellers (name text PRIMARY KEY, key_hash text NOT NULL);

CREATE TABLE products (
    id bigint PRIMARY KEY, category_id bigint NOT NULL, name text NOT NULL, brand text NOT NULL,
    summary text NOT NULL, cents bigint NOT NULL, stock bigint NOT NULL, grams bigint NOT NULL
);
INSERT INTO products
SELECT n, n % 100 + 1,
    (ARRAY['oak', 'steel', 'linen', 'glass', 'wool', 'copper', 'clay'])[n % 7 + 1] || ' ' ||
    (ARRAY['lamp', 'chair', 'bowl', 'shelf', 'stool', 'tray', 'vase', 'desk', 'clock'])[n % 9 + 1],
    'Maker ' || n % 80, 'Made in small batches, and sent in plain paper. Pattern ' || md5(n::text) || '.',
    500 + n * 37 % 20000, 1000000, 100 + n % 4000
FROM generate_series(1, 4000) n;
CREATE INDEX products_category ON products (category_id, id);

-- Most reviews are of discontinued products.
CREATE TABLE reviews (id bigint NOT NULL, product_id bigint NOT NULL, stars int NOT NULL, body text NOT NULL);
INSERT INTO reviews
SELECT n, n % 12000 + 1, n % 5 + 1, 'It came on time, and looks as it does in the picture.'
FROM generate_series(1, 260000) n;
CREATE INDEX reviews_product ON reviews (product_id);

CREATE TABLE orders (
    id bigserial PRIMARY KEY, customer_id bigint NOT NULL, status text NOT NULL, cents bigint NOT NULL,
    payment text NOT NULL DEFAULT ''
);
INSERT INTO orders (customer_id, status, cents)
SELECT (n - 1) / 50 + 1, 'paid', 1000 + n % 9000 FROM generate_series(1, 100000) n;
CREATE INDEX orders_customer ON orders (customer_id, id DESC);

CREATE TABLE order_lines (order_id bigint NOT NULL, product_id bigint NOT NULL, quantity bigint NOT NULL);
INSERT INTO order_lines SELECT n, n * 13 % 4000 + 1, 1 FROM generate_series(1, 100000) n;
CREATE INDEX order_lines_order ON order_lines (order_id);

CREATE TABLE wishes (customer_id bigint, product_id bigint, PRIMARY KEY (customer_id, product_id));
INSERT INTO wishes SELECT c, (c * 7 + k * 311) % 4000 + 1 FROM generate_series(1, 2000) c, generate_series(1, 6) k;

CREATE TABLE coupon_rules (code text, step int, percent int NOT NULL, expired bool NOT NULL, PRIMARY KEY (code, step));
INSERT INTO coupon_rules SELECT 'SAVE' || n, k, k, n % 20 = 0 FROM generate_series(1, 200) n, generate_series(1, 3) k;

CREATE TABLE holds (customer_id bigint, slot int, product_id bigint, quantity bigint, PRIMARY KEY (customer_id, slot));

-- A commit of a hold waits about 3 ms, as it would for a synchronous replica. Without this, how long locks and
-- connections are held would depend on the speed of the local disk.
CREATE FUNCTION await_replica() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.003); RETURN NULL; END';
CREATE CONSTRAINT TRIGGER replicate AFTER INSERT OR UPDATE ON holds INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION await_replica();

-- The row with product_id 0 counts for the whole shop.
CREATE TABLE demand (product_id bigint PRIMARY KEY, units bigint NOT NULL DEFAULT 0);
INSERT INTO demand SELECT generate_series(0, 4000);

ANALYZE;
