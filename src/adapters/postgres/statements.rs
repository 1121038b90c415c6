//! Every statement that the store sends. `$1` is nearly always the user's id, and `{u}` their number.
//!
//! Nothing here is a join that the planner could turn round: each table is read in a subquery of its
//! own. Where a table has several indexes, the statement asks for an order that only one of them has.

use super::schema::Schema;

macro_rules! statements {
    ($($name:ident: $sql:expr,)*) => {
        pub(super) struct Statements {
            $(pub $name: String,)*
        }

        impl Statements {
            pub fn new(schema: &Schema) -> Self {
                let number = "(SELECT number FROM {s}.data_users WHERE id = $1)";
                Self { $($name: schema.fill(&$sql.replace("{u}", number)),)* }
            }
        }
    };
}

/// The ids that a query finds, as `entry`, with their documents.
fn entries(query: &str) -> String {
    format!(
        "SELECT entry, (SELECT document FROM {{s}}.data_entries WHERE owner = {{u}} AND id = entry) FROM {query}"
    )
}

/// The entries that `query` finds for any `wanted` of an array.
fn for_each(array: &str, query: &str) -> String {
    entries(&format!(
        "(SELECT DISTINCT unnest(ARRAY({query})) AS entry FROM unnest({array}) wanted) found ORDER BY entry"
    ))
}

/// Between the positions `$2` and `$3`.
fn journal(direction: &str) -> String {
    format!(
        "SELECT position, document FROM {{s}}.data_journal WHERE owner = {{u}} AND position > $2 AND position < $3
        ORDER BY position {direction} LIMIT $4"
    )
}

/// As [`journal`], where `column` is `$5`, and the session is `$6` if that is given.
fn journal_by(column: &str, direction: &str) -> String {
    format!(
        "SELECT position, document FROM {{s}}.data_journal
        WHERE owner = {{u}} AND ({column}, position) > ($5, $2) AND ({column}, position) < ($5, $3)
            AND {column} IS NOT NULL AND coalesce(session = $6, true)
        ORDER BY {column} {direction}, position {direction} LIMIT $4"
    )
}

statements! {
    user: "SELECT document FROM {s}.data_users WHERE id = $1",
    users: "SELECT document FROM {s}.data_users WHERE id >= $1 ORDER BY id LIMIT $2",
    owner: "SELECT user_id FROM {s}.data_accounts WHERE key = $1",
    put_user: "SELECT {s}.put_user($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
    remove_user: "SELECT {s}.remove_user($1)",

    schedule: "SELECT revision, due, session, started, leased_until, coalesce(whole, key) AS scope, times, at
        FROM {s}.data_users u
        LEFT JOIN LATERAL (SELECT * FROM {s}.data_sync_marks WHERE owner = u.number OFFSET 0) m ON true
        WHERE id = $1",
    mark: "SELECT {s}.mark($1, $2, $3, $4, $5)",
    dispatch: "SELECT {s}.dispatch($1, $2, $3, $4)",
    claim: "SELECT {s}.claim($1, $2, $3, $4, $5)",
    release: "UPDATE {s}.data_users SET session = NULL, started = NULL, leased_until = NULL
        WHERE id = $1 AND session = $2",
    commit: "SELECT {s}.commit_changes",
    queue: "SELECT count(*) FILTER (WHERE is_free), count(*) FILTER (WHERE NOT is_free),
            coalesce({s}.clock($1) - min(due) FILTER (WHERE is_free), 0)
        FROM (SELECT due, session IS NULL OR leased_until <= {s}.clock($1) AS is_free FROM {s}.data_users
            WHERE due <= {s}.clock($1) AND enabled) due",
    sharers: "SELECT wanted, (SELECT id FROM {s}.data_users WHERE number = owner), entry
        FROM (SELECT DISTINCT unnest($1::bigint[]) AS wanted) keys,
            LATERAL (SELECT owner, entry FROM {s}.data_shares WHERE hash = wanted OFFSET 0) found",

    ledger: "SELECT 'head', document FROM {s}.data_ledgers WHERE owner = {u}
        UNION ALL SELECT 'account', document FROM {s}.data_account_states WHERE owner = {u}
        UNION ALL SELECT 'context', document FROM {s}.data_contexts WHERE owner = {u} AND document IS NOT NULL",
    sync_state: "SELECT coalesce(whole, key), temporary, value FROM {s}.data_sync_states
        WHERE owner = {u} AND context = $2",

    entries: entries("(SELECT DISTINCT unnest($2::uuid[]) AS entry) found ORDER BY entry"),
    with_rows: for_each(
        "$3::bytea[]",
        "SELECT entry FROM {s}.data_rows WHERE owner = {u} AND context = $2 AND key = wanted",
    ),
    keyed: for_each(
        "$2::bigint[]",
        "SELECT entry FROM {s}.data_keys k WHERE owner = {u} AND hash = wanted AND (
            SELECT present FROM {s}.data_links l WHERE l.owner = k.owner AND l.context = $3 AND l.entry = k.entry
        ) IS NOT TRUE ORDER BY entry LIMIT $4",
    ),
    referring: for_each(
        "$2::bigint[]",
        "SELECT entry FROM {s}.data_references WHERE owner = {u} AND hash = wanted AND entry >= $3
        ORDER BY entry LIMIT $4",
    ) + " LIMIT $4",
    linked: entries(
        "{s}.data_links WHERE owner = {u} AND context = $2 AND entry >= $3 AND linked ORDER BY entry LIMIT $4",
    ),
    marked: entries(
        "{s}.data_marks WHERE owner = {u} AND context = $2 AND mark = $5 AND entry >= $3 ORDER BY entry LIMIT $4",
    ),
    due: entries(
        "{s}.data_links WHERE owner = {u} AND context = $2 AND (due, entry) > ($3, $4) AND due <= $5
        ORDER BY due, entry LIMIT $6",
    ),
    collection: "SELECT id, document FROM {s}.data_entries
        WHERE owner = {u} AND (collection, id) >= ($2, $3) AND collection <= $2 ORDER BY collection, id LIMIT $4",

    rows: "SELECT coalesce(whole, key), version FROM {s}.data_rows
        WHERE owner = {u} AND context = $2 AND key >= $3 AND present ORDER BY key LIMIT $4",
    count_linked: "SELECT count(*) FROM {s}.data_links WHERE owner = {u} AND context = $2 AND linked",
    count_marked: "SELECT count(*) FROM {s}.data_marks WHERE owner = {u} AND context = $2 AND mark = $3",

    journal: journal("ASC"),
    journal_back: journal("DESC"),
    record_journal: journal_by("record", "ASC"),
    record_journal_back: journal_by("record", "DESC"),
    session_journal: journal_by("session", "ASC"),
    session_journal_back: journal_by("session", "DESC"),
    history: "SELECT document FROM {s}.data_history WHERE owner = {u} ORDER BY position DESC LIMIT $2",
}
