-- Each write is one call, so it takes one round trip and no transaction ever waits for a worker.
-- That is why these repeat the rules of `LeaseState`. A test plays the same calls against both.
--
-- The codes raised are HS001 (the lease is lost), HS003 (stale) and HS004 (another format).
-- Rows are deleted by the `ctid` that a probe of the primary key found. A join would leave the planner free
-- to read all of a user's rows. The lock on the user keeps each `ctid` valid.

-- The store's time: a test's, or else the server's.
CREATE OR REPLACE FUNCTION {s}.clock(given bigint) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT coalesce(given, (extract(epoch FROM statement_timestamp()) * 1000000)::bigint)
$$;

-- A user's due time or the end of their lease. If the clock has been set back since they were stamped, it has
-- as long to run from now as it had from then.
CREATE OR REPLACE FUNCTION {s}.rewound(deadline bigint, stamped bigint, moment bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN deadline > moment AND stamped > moment THEN moment + greatest(deadline - stamped, 0) ELSE deadline END
$$;

CREATE OR REPLACE FUNCTION {s}.mark(who bytea, scope_key bytea, scope_whole bytea, within bigint, given bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moment constant bigint := {s}.clock(given);
    me bigint;
BEGIN
    UPDATE {s}.data_users SET due = least(due, moment + within), asked = least(asked, moment + within)
    WHERE id = who RETURNING number INTO me;
    IF FOUND THEN
        INSERT INTO {s}.data_sync_marks AS m VALUES (me, 1, moment, scope_key, scope_whole)
        ON CONFLICT (owner, key) DO UPDATE SET times = m.times + 1, at = moment;
    END IF;
END $$;

-- `expected` is a revision, 0 for no such user, or NULL for anything.
CREATE OR REPLACE FUNCTION {s}.put_user(
    who bytea, expected bigint, is_enabled boolean, user_document text,
    account_keys bytea[], account_connectors bytea[], shown_connectors text[], shown_accounts text[],
    whole_scope bytea, given bigint
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    me bigint;
    replaced bigint;
BEGIN
    INSERT INTO {s}.data_users AS u (id, enabled, connectors, document, due, stamped)
    VALUES (who, is_enabled, account_connectors, user_document, {s}.clock(given), {s}.clock(given))
    ON CONFLICT (id) DO UPDATE
    SET enabled = is_enabled, connectors = account_connectors, document = user_document, revision = u.revision + 1
    RETURNING number, revision - 1 INTO me, replaced;
    IF replaced <> expected THEN
        RAISE SQLSTATE 'HS003';
    END IF;
    FOR i IN 1 .. cardinality(account_keys) LOOP
        INSERT INTO {s}.data_accounts AS a VALUES (me, account_keys[i], who, shown_connectors[i], shown_accounts[i])
        ON CONFLICT (key) DO UPDATE SET owner = me WHERE a.owner = me;
        IF NOT FOUND THEN
            RAISE 'account "%" on "%" is another user''s', shown_accounts[i], shown_connectors[i];
        END IF;
    END LOOP;
    DELETE FROM {s}.data_accounts WHERE owner = me AND key <> ALL (account_keys);
    PERFORM {s}.mark(who, whole_scope, NULL, 0, given);
END $$;

CREATE OR REPLACE FUNCTION {s}.remove_user(who bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    me bigint;
    name text;
BEGIN
    DELETE FROM {s}.data_users WHERE id = who RETURNING number INTO me;
    FOREACH name IN ARRAY ARRAY[
        'accounts', 'sync_marks', 'ledgers', 'account_states', 'contexts', 'sync_states', 'entries', 'links',
        'rows', 'marks', 'keys', 'references', 'shares', 'journal', 'history'
    ] LOOP
        EXECUTE 'DELETE FROM {s}.data_' || name || ' WHERE owner = $1' USING me;
    END LOOP;
END $$;

-- Statements that run at once stamp users slightly ahead of each other, which the second's grace passes over.
CREATE OR REPLACE FUNCTION {s}.dispatch(ticket uuid, term bigint, avoiding bytea[], given bigint)
RETURNS SETOF bytea LANGUAGE plpgsql AS $$
DECLARE
    moment constant bigint := {s}.clock(given);
    who bytea;
BEGIN
    -- If a crash loses this, the ticket is void and the user still due. The claim that follows is flushed, and so this with it.
    PERFORM set_config('synchronous_commit', 'off', true);
    FOR who IN SELECT id FROM {s}.data_users WHERE stamped > moment + 1000000 ORDER BY stamped FOR UPDATE SKIP LOCKED LOOP
        UPDATE {s}.data_users SET stamped = moment, due = {s}.rewound(due, stamped, moment),
            leased_until = {s}.rewound(leased_until, stamped, moment)
        WHERE id = who;
    END LOOP;
    RETURN QUERY UPDATE {s}.data_users SET session = ticket, started = NULL, leased_until = moment + term, stamped = moment
    WHERE id = (
        SELECT id FROM {s}.data_users
        WHERE due <= moment AND (session IS NULL OR leased_until <= moment) AND NOT connectors && avoiding
        ORDER BY due, number LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING id;
END $$;

-- Returns whether the user was free. To raise an error would take back the rewinding of their lease.
CREATE OR REPLACE FUNCTION {s}.claim(who bytea, claimant uuid, ticket uuid, term bigint, given bigint)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    moment constant bigint := {s}.clock(given);
BEGIN
    UPDATE {s}.data_users SET stamped = moment, due = {s}.rewound(due, stamped, moment),
        leased_until = {s}.rewound(leased_until, stamped, moment)
    WHERE id = who AND stamped - moment > 0;
    UPDATE {s}.data_users
    SET session = claimant, started = moment, leased_until = moment + term, asked = NULL, stamped = moment
    WHERE id = who
        AND (session IN (claimant, ticket) OR ticket IS NULL AND (session IS NULL OR leased_until <= moment));
    IF FOUND THEN
        RETURN true;
    ELSIF ticket IS NULL AND EXISTS (SELECT FROM {s}.data_users WHERE id = who) THEN
        RETURN false;
    END IF;
    RAISE SQLSTATE 'HS001';
END $$;

-- Arrays with the same prefix are the columns of one list. A NULL document or value removes its row.
-- Most commits are small, and cost what it takes to start their statements. So empty lists are passed by, and the
-- usual inserts have `unnest` in the select list, where it needs no buffer of its own.
CREATE OR REPLACE FUNCTION {s}.commit_changes(
    known_format integer, who bytea, holder uuid, term bigint, given bigint, due_in bigint,
    served_keys bytea[], served_times bigint[],
    entry_ids uuid[], entry_existed boolean[], entry_collections bigint[], entry_documents text[],
    old_row_contexts bigint[], old_row_keys bytea[],
    row_contexts bigint[], row_entries uuid[], row_present boolean[], row_keys bytea[], row_wholes bytea[],
    row_versions bytea[],
    old_link_contexts bigint[], old_link_entries uuid[],
    link_contexts bigint[], link_entries uuid[], link_dues bigint[], link_present boolean[],
    link_linked boolean[], link_statuses text[], link_errors text[],
    old_mark_contexts bigint[], old_mark_bits bigint[], old_mark_entries uuid[],
    mark_contexts bigint[], mark_bits bigint[], mark_entries uuid[],
    old_key_hashes bigint[], old_key_entries uuid[], key_hashes bigint[], key_entries uuid[],
    old_reference_hashes bigint[], old_reference_entries uuid[], reference_hashes bigint[], reference_entries uuid[],
    old_share_hashes bigint[], old_share_entries uuid[], share_hashes bigint[], share_entries uuid[],
    state_contexts bigint[], state_keys bytea[], state_wholes bytea[], state_temporary boolean[],
    state_values bytea[],
    ledger_document text, ledger_good_sync bigint,
    old_account_keys bytea[], account_keys bytea[], account_documents text[],
    old_context_ids bigint[],
    context_ids bigint[], context_connectors text[], context_accounts text[], context_domains text[],
    context_collections text[], context_targets text[], context_syncs bigint[], context_good_syncs bigint[],
    context_errors text[], context_levels text[], context_previous_levels text[], context_next_syncs bigint[],
    context_parked text[], context_documents text[],
    erased_records uuid[],
    event_times bigint[], event_records uuid[], event_sessions uuid[], event_documents text[],
    prune_before bigint, prune_among bigint,
    history_started bigint, history_document text, history_from bigint, history_until bigint
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moment constant bigint := {s}.clock(given);
    found_format constant integer := (SELECT version FROM {s}.data_format);
    me bigint;
    surprise uuid;
    written bigint;
BEGIN
    IF found_format IS DISTINCT FROM known_format THEN
        RAISE SQLSTATE 'HS004' USING MESSAGE = coalesce(found_format, 0);
    END IF;
    UPDATE {s}.data_users
    SET leased_until = moment + term, stamped = moment,
        due = CASE WHEN due_in IS NULL THEN {s}.rewound(due, stamped, moment) ELSE least(asked, moment + due_in) END
    WHERE id = who AND session = holder RETURNING number INTO me;
    IF NOT FOUND THEN
        RAISE SQLSTATE 'HS001';
    END IF;
    IF served_keys <> '{}' THEN
        DELETE FROM {s}.data_sync_marks WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM {s}.data_sync_marks WHERE owner = me AND key = k AND times = n)
            FROM unnest(served_keys, served_times) AS t (k, n)));
    END IF;

    IF entry_ids <> '{}' THEN
        SELECT e INTO surprise FROM (SELECT unnest(entry_ids), unnest(entry_existed)) AS t (e, existed)
        WHERE existed <> coalesce((SELECT true FROM {s}.data_entries WHERE owner = me AND id = e), false);
        IF FOUND THEN
            RAISE 'the entry % is not there to change, or is there already', surprise;
        END IF;
        IF array_position(entry_collections, NULL) > 0 THEN
            DELETE FROM {s}.data_entries WHERE ctid = ANY (ARRAY(
                SELECT (SELECT ctid FROM {s}.data_entries WHERE owner = me AND id = e)
                FROM unnest(entry_ids, entry_collections) AS t (e, c) WHERE c IS NULL));
        END IF;
        INSERT INTO {s}.data_entries
        SELECT me, * FROM (SELECT unnest(entry_ids), unnest(entry_collections), unnest(entry_documents)) AS t (e, c, d)
        WHERE c IS NOT NULL
        ON CONFLICT (owner, id) DO UPDATE SET document = excluded.document;
    END IF;

    IF old_row_contexts <> '{}' THEN
        DELETE FROM {s}.data_rows WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM {s}.data_rows WHERE owner = me AND context = c AND key = k)
            FROM unnest(old_row_contexts, old_row_keys) AS t (c, k)));
    END IF;
    IF row_contexts <> '{}' THEN
        INSERT INTO {s}.data_rows AS r
        SELECT me, unnest(row_contexts), unnest(row_entries), unnest(row_present), unnest(row_keys),
            unnest(row_wholes), unnest(row_versions)
        ON CONFLICT (owner, context, key) DO UPDATE SET present = excluded.present, version = excluded.version
        WHERE r.entry = excluded.entry;
        GET DIAGNOSTICS written = ROW_COUNT;
        IF written <> cardinality(row_keys) THEN
            RAISE 'a row would be linked twice';
        END IF;
    END IF;

    IF old_link_contexts <> '{}' THEN
        DELETE FROM {s}.data_links WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM {s}.data_links WHERE owner = me AND context = c AND entry = e)
            FROM unnest(old_link_contexts, old_link_entries) AS t (c, e)));
    END IF;
    IF link_contexts <> '{}' THEN
        INSERT INTO {s}.data_links
        SELECT me, unnest(link_contexts), unnest(link_entries), unnest(link_dues), unnest(link_present),
            unnest(link_linked), unnest(link_statuses), unnest(link_errors)
        ON CONFLICT (owner, context, entry) DO UPDATE
        SET (due, present, linked, status, error)
            = (excluded.due, excluded.present, excluded.linked, excluded.status, excluded.error);
    END IF;

    IF old_mark_contexts <> '{}' THEN
        DELETE FROM {s}.data_marks WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM {s}.data_marks WHERE owner = me AND context = c AND mark = m AND entry = e)
            FROM unnest(old_mark_contexts, old_mark_bits, old_mark_entries) AS t (c, m, e)));
    END IF;
    IF mark_contexts <> '{}' THEN
        INSERT INTO {s}.data_marks SELECT me, unnest(mark_contexts), unnest(mark_bits), unnest(mark_entries);
    END IF;

    IF old_key_hashes <> '{}' THEN
        DELETE FROM {s}.data_keys WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM {s}.data_keys WHERE owner = me AND hash = h AND entry = e)
            FROM unnest(old_key_hashes, old_key_entries) AS t (h, e)));
    END IF;
    IF key_hashes <> '{}' THEN
        INSERT INTO {s}.data_keys SELECT me, unnest(key_hashes), unnest(key_entries);
    END IF;

    IF old_reference_hashes <> '{}' THEN
        DELETE FROM {s}.data_references WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM {s}.data_references WHERE owner = me AND hash = h AND entry = e)
            FROM unnest(old_reference_hashes, old_reference_entries) AS t (h, e)));
    END IF;
    IF reference_hashes <> '{}' THEN
        INSERT INTO {s}.data_references SELECT me, unnest(reference_hashes), unnest(reference_entries);
    END IF;

    IF old_share_hashes <> '{}' THEN
        DELETE FROM {s}.data_shares WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM {s}.data_shares WHERE hash = h AND owner + 0 = me AND entry = e)
            FROM unnest(old_share_hashes, old_share_entries) AS t (h, e)));
    END IF;
    IF share_hashes <> '{}' THEN
        INSERT INTO {s}.data_shares SELECT me, unnest(share_hashes), unnest(share_entries);
    END IF;

    IF state_keys <> '{}' THEN
        DELETE FROM {s}.data_sync_states WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM {s}.data_sync_states WHERE owner = me AND context = c AND key = k)
            FROM unnest(state_contexts, state_keys, state_temporary) AS t (c, k, lifetime) WHERE lifetime IS NULL));
        INSERT INTO {s}.data_sync_states
        SELECT me, * FROM unnest(state_contexts, state_keys, state_wholes, state_temporary, state_values) AS t (c, k, w, l, v)
        WHERE v IS NOT NULL
        ON CONFLICT (owner, context, key) DO UPDATE SET temporary = excluded.temporary, value = excluded.value;
    END IF;

    IF ledger_document IS NOT NULL THEN
        INSERT INTO {s}.data_ledgers VALUES (me, ledger_good_sync, ledger_document)
        ON CONFLICT (owner) DO UPDATE SET last_good_sync = ledger_good_sync, document = ledger_document;
    END IF;
    IF old_account_keys <> '{}' THEN
        DELETE FROM {s}.data_account_states WHERE owner = me AND key = ANY (old_account_keys);
    END IF;
    IF account_keys <> '{}' THEN
        INSERT INTO {s}.data_account_states SELECT me, unnest(account_keys), unnest(account_documents)
        ON CONFLICT (owner, key) DO UPDATE SET document = excluded.document;
    END IF;
    IF old_context_ids <> '{}' THEN
        DELETE FROM {s}.data_contexts WHERE owner = me AND context = ANY (old_context_ids);
    END IF;
    IF context_ids <> '{}' THEN
        INSERT INTO {s}.data_contexts
        SELECT me, unnest(context_ids), unnest(context_connectors), unnest(context_accounts), unnest(context_domains),
            unnest(context_collections), unnest(context_targets), unnest(context_syncs), unnest(context_good_syncs),
            unnest(context_errors), unnest(context_levels), unnest(context_previous_levels),
            unnest(context_next_syncs), unnest(context_parked), unnest(context_documents)
        ON CONFLICT (owner, context) DO UPDATE
        SET (owner, context, connector, account, domain, collection, target, last_sync, last_good_sync, error,
            level, previous_level, next_sync, parked, document) = ROW(excluded.*);
    END IF;

    IF erased_records <> '{}' THEN
        DELETE FROM {s}.data_journal WHERE owner = me AND record = ANY (erased_records);
    END IF;
    IF event_times <> '{}' THEN
        INSERT INTO {s}.data_journal (owner, at, record, session, document)
        SELECT me, unnest(event_times), unnest(event_records), unnest(event_sessions), unnest(event_documents);
    END IF;
    IF prune_before IS NOT NULL THEN
        DELETE FROM {s}.data_journal WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM (SELECT ctid, at FROM {s}.data_journal WHERE owner = me ORDER BY position LIMIT prune_among) j
            WHERE at < prune_before));
    END IF;
    IF history_document IS NOT NULL THEN
        INSERT INTO {s}.data_history (owner, started, document) VALUES (me, history_started, history_document);
    END IF;
    IF history_from IS NOT NULL THEN
        DELETE FROM {s}.data_history WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM {s}.data_history WHERE owner = me AND started < history_from ORDER BY started));
    END IF;
    IF history_until IS NOT NULL THEN
        DELETE FROM {s}.data_history WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM {s}.data_history WHERE owner = me AND started > history_until ORDER BY started));
    END IF;
END $$;
