-- Format 1. `{p}` is the table prefix. Times are microseconds since 1970, ids are the 16 bytes of a
-- UUID, and `user` is a user's `number`. Documents are the truth; other columns are derived from them.

CREATE TABLE {p}data_format (version INTEGER NOT NULL);

-- `session` is a ticket while `started` is NULL. `asked` is the earliest time that a sync-now mark has
-- asked for since the last claim. Journal positions up to `pruned_to` are not used again.
CREATE TABLE {p}data_users (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    enabled INTEGER NOT NULL,
    revision INTEGER NOT NULL DEFAULT 1,
    due INTEGER NOT NULL DEFAULT 0,
    asked INTEGER,
    session BLOB,
    started INTEGER,
    leased_until INTEGER,
    pruned_to INTEGER NOT NULL DEFAULT 0,
    document TEXT NOT NULL
);
CREATE INDEX {p}data_users_by_due ON {p}data_users (due) WHERE enabled;

CREATE TABLE {p}data_accounts (
    connector TEXT NOT NULL,
    id TEXT NOT NULL,
    user INTEGER NOT NULL,
    PRIMARY KEY (connector, id)
) WITHOUT ROWID;
CREATE INDEX {p}data_accounts_by_user ON {p}data_accounts (user);

CREATE TABLE {p}data_sync_marks (
    user INTEGER NOT NULL,
    scope TEXT NOT NULL,
    times INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (user, scope)
) WITHOUT ROWID;

CREATE TABLE {p}data_ledgers (user INTEGER PRIMARY KEY, last_good_sync INTEGER, document TEXT NOT NULL);

CREATE TABLE {p}data_contexts (
    user INTEGER NOT NULL,
    context INTEGER NOT NULL,
    connector TEXT NOT NULL,
    account TEXT NOT NULL,
    domain TEXT NOT NULL,
    collection TEXT NOT NULL,
    target TEXT,
    last_sync INTEGER,
    last_good_sync INTEGER,
    error TEXT,
    level TEXT,
    previous_level TEXT,
    next_sync INTEGER,
    parked TEXT,
    PRIMARY KEY (user, context)
) WITHOUT ROWID;

CREATE TABLE {p}data_sync_states (
    user INTEGER NOT NULL,
    context INTEGER NOT NULL,
    name TEXT NOT NULL,
    temporary INTEGER NOT NULL,
    value BLOB NOT NULL,
    UNIQUE (user, context, name)
);

CREATE TABLE {p}data_entries (
    user INTEGER NOT NULL,
    id BLOB NOT NULL,
    collection INTEGER NOT NULL,
    document BLOB NOT NULL,
    UNIQUE (user, id)
);
CREATE INDEX {p}data_entries_by_collection ON {p}data_entries (user, collection, id);

-- `present` is NULL for a link that has no row.
CREATE TABLE {p}data_links (
    user INTEGER NOT NULL,
    context INTEGER NOT NULL,
    entry BLOB NOT NULL,
    present INTEGER,
    linked INTEGER NOT NULL,
    due INTEGER,
    status TEXT NOT NULL,
    error TEXT,
    PRIMARY KEY (user, context, entry)
) WITHOUT ROWID;
CREATE INDEX {p}data_links_by_due ON {p}data_links (user, context, due, entry) WHERE due IS NOT NULL;

-- Apart from the links, so that a scan reads versions in one pass.
CREATE TABLE {p}data_rows (
    user INTEGER NOT NULL,
    context INTEGER NOT NULL,
    id TEXT NOT NULL,
    entry BLOB NOT NULL,
    present INTEGER NOT NULL,
    version TEXT,
    PRIMARY KEY (user, context, id)
) WITHOUT ROWID;

-- Every mark but `Linked`, which nearly all links have.
CREATE TABLE {p}data_marks (
    user INTEGER NOT NULL,
    context INTEGER NOT NULL,
    mark INTEGER NOT NULL,
    entry BLOB NOT NULL,
    PRIMARY KEY (user, context, mark, entry)
) WITHOUT ROWID;

CREATE TABLE {p}data_keys (
    user INTEGER NOT NULL,
    hash INTEGER NOT NULL,
    entry BLOB NOT NULL,
    PRIMARY KEY (user, hash, entry)
) WITHOUT ROWID;

-- Rows of the table above that have yet to be put into it, many to a row.
CREATE TABLE {p}data_staged_keys (user INTEGER NOT NULL, keys BLOB NOT NULL);
CREATE INDEX {p}data_staged_keys_by_user ON {p}data_staged_keys (user);

CREATE TABLE {p}data_references (
    user INTEGER NOT NULL,
    hash INTEGER NOT NULL,
    entry BLOB NOT NULL,
    PRIMARY KEY (user, hash, entry)
) WITHOUT ROWID;

CREATE TABLE {p}data_journal (
    position INTEGER PRIMARY KEY,
    user INTEGER NOT NULL,
    at INTEGER NOT NULL,
    record BLOB NOT NULL,
    session BLOB NOT NULL,
    document BLOB NOT NULL
);
CREATE INDEX {p}data_journal_by_user ON {p}data_journal (user);
CREATE INDEX {p}data_journal_by_record ON {p}data_journal (user, record);
CREATE INDEX {p}data_journal_by_session ON {p}data_journal (user, session);

CREATE TABLE {p}data_history (
    position INTEGER PRIMARY KEY,
    user INTEGER NOT NULL,
    started INTEGER NOT NULL,
    document TEXT NOT NULL
);
CREATE INDEX {p}data_history_by_user ON {p}data_history (user);
CREATE INDEX {p}data_history_by_start ON {p}data_history (user, started);
