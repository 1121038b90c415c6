-- What an administrator sees. Each view is a join, so none can be written.

CREATE OR REPLACE FUNCTION {s}.as_text(name bytea) RETURNS text LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT CASE WHEN position(decode('00', 'hex') IN name) = 0 THEN convert_from(name, 'UTF8') ELSE encode(name, 'escape') END
$$;

CREATE OR REPLACE FUNCTION {s}.as_time(micros bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT CASE WHEN micros > 2e17 THEN 'infinity' WHEN micros < -2e17 THEN '-infinity' ELSE to_timestamp(micros / 1e6) END
$$;

-- JSON operators refuse a document with \u0000. Escaped backslashes go first, so that none is taken for its start.
CREATE OR REPLACE FUNCTION {s}.as_json(document text) RETURNS json LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT replace(replace(document, E'\\\\', E'\\u005c'), E'\\u0000', E'\\ufffd')::json
$$;

CREATE OR REPLACE VIEW {s}.users AS
SELECT {s}.as_text(u.id) AS user_id, u.enabled,
    CASE WHEN u.session IS NULL THEN 'ended' WHEN u.started IS NULL THEN 'dispatched' ELSE 'running' END AS state,
    u.session AS session_id, {s}.as_time(u.started) AS started, {s}.as_time(u.leased_until) AS leased_until,
    {s}.as_time(u.due) AS due, {s}.as_time(h.started) AS last_sync, {s}.as_time(l.last_good_sync) AS last_good_sync,
    {s}.as_json(h.document) ->> 'error' AS error
FROM {s}.data_users u
LEFT JOIN {s}.data_ledgers l ON l.owner = u.number
LEFT JOIN LATERAL (SELECT * FROM {s}.data_history WHERE owner = u.number ORDER BY position DESC LIMIT 1) h ON true;

CREATE OR REPLACE VIEW {s}.accounts AS
SELECT {s}.as_text(u.id) AS user_id, a.connector, a.account
FROM {s}.data_accounts a JOIN {s}.data_users u ON u.number = a.owner;

CREATE OR REPLACE VIEW {s}.marks AS
SELECT {s}.as_text(u.id) AS user_id, {s}.as_text(coalesce(m.whole, m.key)) AS scope, m.times, {s}.as_time(m.at) AS marked
FROM {s}.data_sync_marks m JOIN {s}.data_users u ON u.number = m.owner;

CREATE OR REPLACE VIEW {s}.contexts AS
SELECT {s}.as_text(u.id) AS user_id, c.context AS context_id, c.connector, c.account, c.domain, c.collection, c.target,
    {s}.as_time(c.last_sync) AS last_sync, {s}.as_time(c.last_good_sync) AS last_good_sync, c.error, c.level,
    c.previous_level, {s}.as_time(c.next_sync) AS next_sync, c.parked
FROM {s}.data_contexts c JOIN {s}.data_users u ON u.number = c.owner;

CREATE OR REPLACE VIEW {s}.links AS
SELECT {s}.as_text(u.id) AS user_id, l.context AS context_id, c.connector, c.domain, c.collection, l.entry AS record_id,
    {s}.as_text(coalesce(r.whole, r.key)) AS row_id, {s}.as_text(r.version) AS version, l.status, l.error,
    {s}.as_time(l.due) AS due
FROM {s}.data_links l JOIN {s}.data_users u ON u.number = l.owner
LEFT JOIN {s}.data_contexts c ON (c.owner, c.context) = (l.owner, l.context)
LEFT JOIN {s}.data_rows r ON (r.owner, r.context, r.entry) = (l.owner, l.context, l.entry);

CREATE OR REPLACE VIEW {s}.history AS
SELECT {s}.as_text(u.id) AS user_id, (d ->> 'session')::uuid AS session_id, {s}.as_time(h.started) AS started,
    (d ->> 'ended')::timestamptz AS ended, (d ->> 'taken')::bigint AS taken, (d ->> 'written')::bigint AS written,
    (d ->> 'waiting')::bigint AS waiting, d ->> 'error' AS error
FROM {s}.data_history h JOIN {s}.data_users u ON u.number = h.owner, {s}.as_json(h.document) d;
