-- Format 1. `{s}` is the schema. Times are microseconds since 1970, and `owner` is a user's `number`.
-- Documents are the truth; other columns are derived from them. They are `text`, because `jsonb`
-- reorders keys and refuses \u0000. Names are `bytea`, which holds a NUL and sorts by its bytes.
--
-- A table's second index is partial, even where every row is in it. So only the statements that name its
-- column can use it, and the planner cannot mistake it for the primary key, which starts the same way.

CREATE TABLE {s}.data_format (version integer NOT NULL);

-- Whatever writes a user's state locks this row first. `session` is a ticket while `started` is NULL.
-- `asked` is the earliest time that a sync-now mark has asked for since the last claim.
CREATE TABLE {s}.data_users (
    number bigint GENERATED ALWAYS AS IDENTITY,
    revision bigint NOT NULL DEFAULT 1,
    due bigint NOT NULL DEFAULT 0,
    asked bigint,
    started bigint,
    leased_until bigint,
    session uuid,
    enabled boolean NOT NULL,
    id bytea PRIMARY KEY,
    connectors bytea[] NOT NULL DEFAULT '{}',
    document text NOT NULL
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.01, vacuum_index_cleanup = true);
CREATE INDEX ON {s}.data_users (due, number) WHERE enabled;

-- `key` stands for the connector and the account together.
CREATE TABLE {s}.data_accounts (
    owner bigint NOT NULL,
    key bytea PRIMARY KEY,
    user_id bytea NOT NULL,
    connector text NOT NULL,
    account text NOT NULL
);
CREATE INDEX ON {s}.data_accounts (owner);

-- Here and below, `key` is a name, unless that is too long for an index and so is in `whole`.
CREATE TABLE {s}.data_sync_marks (
    owner bigint,
    times bigint NOT NULL,
    at bigint NOT NULL,
    key bytea,
    whole bytea,
    PRIMARY KEY (owner, key)
);

CREATE TABLE {s}.data_ledgers (owner bigint PRIMARY KEY, last_good_sync bigint, document text NOT NULL)
    WITH (fillfactor = 70);

CREATE TABLE {s}.data_contexts (
    owner bigint,
    context bigint,
    connector text NOT NULL,
    account text NOT NULL,
    domain text NOT NULL,
    collection text NOT NULL,
    target text,
    last_sync bigint,
    last_good_sync bigint,
    error text,
    level text,
    previous_level text,
    next_sync bigint,
    parked text,
    PRIMARY KEY (owner, context)
) WITH (fillfactor = 70);

CREATE TABLE {s}.data_sync_states (
    owner bigint,
    context bigint,
    key bytea,
    whole bytea,
    temporary boolean NOT NULL,
    value bytea NOT NULL,
    PRIMARY KEY (owner, context, key)
);

CREATE TABLE {s}.data_entries (
    owner bigint,
    id uuid,
    collection bigint NOT NULL,
    document text NOT NULL,
    PRIMARY KEY (owner, id)
);
CREATE INDEX ON {s}.data_entries (owner, collection, id) WHERE collection IS NOT NULL;

-- `present` is NULL for a link that has no row. Due times and marks come and go, and every session steps
-- over the dead ones, so their tables are vacuumed early.
CREATE TABLE {s}.data_links (
    owner bigint,
    context bigint,
    entry uuid,
    due bigint,
    present boolean,
    linked boolean NOT NULL,
    status text NOT NULL,
    error text,
    PRIMARY KEY (owner, context, entry)
) WITH (autovacuum_vacuum_scale_factor = 0.01, vacuum_index_cleanup = true);
CREATE INDEX ON {s}.data_links (owner, context, due, entry) WHERE due IS NOT NULL;

CREATE TABLE {s}.data_rows (
    owner bigint,
    context bigint,
    entry uuid NOT NULL,
    present boolean NOT NULL,
    key bytea,
    whole bytea,
    version bytea,
    PRIMARY KEY (owner, context, key)
);

-- Every mark but `Linked`, which nearly all links have.
CREATE TABLE {s}.data_marks (
    owner bigint,
    context bigint,
    mark bigint,
    entry uuid,
    PRIMARY KEY (owner, context, mark, entry)
) WITH (autovacuum_vacuum_scale_factor = 0.01, vacuum_index_cleanup = true);

CREATE TABLE {s}.data_keys (owner bigint, hash bigint, entry uuid, PRIMARY KEY (owner, hash, entry));

CREATE TABLE {s}.data_references (owner bigint, hash bigint, entry uuid, PRIMARY KEY (owner, hash, entry));

-- A user's commits take turns, so their positions rise in the order of committing.
CREATE TABLE {s}.data_journal (
    owner bigint,
    position bigint GENERATED ALWAYS AS IDENTITY,
    at bigint NOT NULL,
    record uuid NOT NULL,
    session uuid NOT NULL,
    document text NOT NULL,
    PRIMARY KEY (owner, position)
);
CREATE INDEX ON {s}.data_journal (owner, record, position) WHERE record IS NOT NULL;
CREATE INDEX ON {s}.data_journal (owner, session, position) WHERE session IS NOT NULL;

CREATE TABLE {s}.data_history (
    owner bigint,
    position bigint GENERATED ALWAYS AS IDENTITY,
    started bigint NOT NULL,
    document text NOT NULL,
    PRIMARY KEY (owner, position)
);
CREATE INDEX ON {s}.data_history (owner, started) WHERE started IS NOT NULL;
