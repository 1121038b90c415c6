-- Format 2. Its number also keeps out a release that cannot read its documents.

-- When the user was added, or last given out or committed to. One in the future shows that the clock has
-- been set back.
ALTER TABLE {s}.data_users ADD COLUMN stamped bigint NOT NULL DEFAULT 0;
UPDATE {s}.data_users SET stamped = started WHERE started IS NOT NULL;
CREATE INDEX ON {s}.data_users (stamped);

-- These have other parameters or results now, so they cannot simply be replaced.
DROP FUNCTION IF EXISTS {s}.claim, {s}.commit_changes;
