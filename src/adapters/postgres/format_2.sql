-- Format 2. Its number also keeps out a release that cannot read its documents.

-- When the user was added, or last given out or committed to. One in the future shows that the clock has
-- been set back.
ALTER TABLE {s}.data_users ADD COLUMN stamped bigint NOT NULL DEFAULT 0;
UPDATE {s}.data_users SET stamped = started WHERE started IS NOT NULL;
CREATE INDEX ON {s}.data_users (stamped);

-- Each account and each context has a document of its own. A ledger of format 1 has them all in its own
-- document, and keeps them there until it next changes. Until then its contexts' documents are NULL.
ALTER TABLE {s}.data_contexts ADD COLUMN document text;
-- `key` is as in `data_accounts`.
CREATE TABLE {s}.data_account_states (owner bigint, key bytea, document text NOT NULL, PRIMARY KEY (owner, key))
    WITH (fillfactor = 70);

-- What a user shares with others, such as a row of a shared system. It is read across users.
CREATE TABLE {s}.data_shares (owner bigint, hash bigint, entry uuid, PRIMARY KEY (hash, owner, entry));
CREATE INDEX ON {s}.data_shares (owner) WHERE owner IS NOT NULL;
CREATE UNIQUE INDEX ON {s}.data_users (number);

-- Disabled users come due too, to have their journals pruned.
DROP INDEX {s}.data_users_due_number_idx;
CREATE INDEX ON {s}.data_users (due, number);

-- These have other parameters or results now, so they cannot simply be replaced.
DROP FUNCTION IF EXISTS {s}.claim, {s}.commit_changes;
