-- Users 1 to 20,000 are customers, and the next 500 are agents.
CREATE TABLE users (
    id bigint PRIMARY KEY,
    name text NOT NULL,
    email text NOT NULL,
    is_agent boolean NOT NULL,
    password_hash text NOT NULL
);
INSERT INTO users
SELECT n, 'Customer ' || n, 'customer' || n || '@mail.example', false, '' FROM generate_series(1, 20000) n;
INSERT INTO users
SELECT 20000 + n, 'Agent ' || n, 'agent' || n || '@helpdesk.example', true, encode(sha256('open-sesame'), 'hex')
FROM generate_series(1, 500) n;
CREATE UNIQUE INDEX ON users (email);

CREATE TABLE queues (id bigint PRIMARY KEY, name text NOT NULL, status_changes bigint NOT NULL DEFAULT 0);
INSERT INTO queues VALUES (1, 'Billing'), (2, 'Shipping'), (3, 'Accounts'), (4, 'Technical');

CREATE TABLE tickets (
    id bigserial PRIMARY KEY,
    queue_id bigint NOT NULL,
    form_id bigint NOT NULL,
    requester_id bigint NOT NULL,
    requester_email text NOT NULL,
    assignee_id bigint NOT NULL,
    subject text NOT NULL,
    status text NOT NULL,
    due_at timestamptz NOT NULL,
    escalated boolean NOT NULL DEFAULT false
);
INSERT INTO tickets (queue_id, form_id, requester_id, requester_email, assignee_id, subject, status, due_at, escalated)
SELECT 1 + n % 4, 1 + n % 40, 1 + n % 20000, 'customer' || (1 + n % 20000) || '@mail.example', 20001 + n % 500,
    (ARRAY['Refund missing for', 'Cannot download', 'Wrong address on', 'Charged twice for', 'Please cancel'])[1 + n % 5]
        || (ARRAY[' invoice ', ' order ', ' subscription '])[1 + n % 3] || n,
    CASE WHEN n % 5 = 0 THEN 'open' ELSE 'solved' END,
    now() - (100000 - n) * interval '1 minute', n % 5 = 0
FROM generate_series(1, 80000) n;
CREATE INDEX ON tickets (queue_id, id);
CREATE INDEX ON tickets (requester_email);
CREATE INDEX ON tickets (queue_id, due_at) WHERE status = 'open' AND NOT escalated;

CREATE TABLE comments (id bigserial PRIMARY KEY, ticket_id bigint NOT NULL, author_id bigint NOT NULL, body text NOT NULL);
INSERT INTO comments (ticket_id, author_id, body)
SELECT 1 + n / 3, 1 + n % 20500, 'I followed the steps in your last message, and the problem is still there. Reference ' || n
FROM generate_series(0, 89999) n;
CREATE INDEX ON comments (ticket_id, id);

CREATE TABLE macros (id bigint PRIMARY KEY, body text NOT NULL);
INSERT INTO macros
SELECT n, 'Hello {{.Customer.Name}},' || repeat('
{{if eq .Ticket.Status "solved"}}We have closed{{else}}We are working on{{end}} request {{.Ticket.ID}},
{{printf "%q" .Ticket.Subject}}. We will write to {{.Customer.Email}} by {{.Ticket.DueAt.Format "2 January"}}.
', 2 + n % 3) || '{{.Agent.Name}}'
FROM generate_series(1, 400) n;

CREATE TABLE fields (id bigint PRIMARY KEY, form_id bigint NOT NULL, label text NOT NULL, options jsonb NOT NULL);
INSERT INTO fields
SELECT n, 1 + n % 40, 'Field ' || n,
    (SELECT jsonb_agg(jsonb_build_object('value', 'option_' || n || '_' || o, 'label', 'Product line ' || o))
     FROM generate_series(1, 24) o)
FROM generate_series(1, 240) n;

ANALYZE;
