-- Format 2. Its number also keeps out a release that cannot read its documents.

-- When the user was added, or last given out or committed to. One in the future shows that the clock has
-- been set back.
ALTER TABLE {p}data_users ADD COLUMN stamped INTEGER NOT NULL DEFAULT 0;
UPDATE {p}data_users SET stamped = started WHERE started IS NOT NULL;
CREATE INDEX {p}data_users_by_stamp ON {p}data_users (stamped);
