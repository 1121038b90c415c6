-- Format 2. Its number also keeps out a release that cannot read its documents.

-- When the user was added, or last given out or committed to. One in the future shows that the clock has
-- been set back.
ALTER TABLE {p}data_users ADD COLUMN stamped INTEGER NOT NULL DEFAULT 0;
UPDATE {p}data_users SET stamped = started WHERE started IS NOT NULL;
CREATE INDEX {p}data_users_by_stamp ON {p}data_users (stamped);

-- Each account and each context has a document of its own. A ledger of format 1 has them all in its own
-- document, and keeps them there until it next changes. Until then its contexts' documents are NULL.
ALTER TABLE {p}data_contexts ADD COLUMN document TEXT;
CREATE TABLE {p}data_account_states (
    user INTEGER NOT NULL,
    connector TEXT NOT NULL,
    account TEXT NOT NULL,
    document TEXT NOT NULL,
    UNIQUE (user, connector, account)
);

-- What a user shares with others, such as a row of a shared system. It is read across users.
CREATE TABLE {p}data_shares (
    hash INTEGER NOT NULL,
    user INTEGER NOT NULL,
    entry BLOB NOT NULL,
    PRIMARY KEY (hash, user, entry)
) WITHOUT ROWID;
CREATE INDEX {p}data_shares_by_user ON {p}data_shares (user);

-- Disabled users come due too, to have their journals pruned.
DROP INDEX {p}data_users_by_due;
CREATE INDEX {p}data_users_by_due ON {p}data_users (due);
