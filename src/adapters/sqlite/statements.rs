//! Every statement that reads or writes a user's state.
//!
//! None has a `LIMIT`: each comes in the order of an index, and the caller stops stepping.

use super::schema::{Prefix, USER_TABLES};

macro_rules! statements {
    ($($name:ident: $sql:literal,)*) => {
        #[derive(Clone)]
        pub(super) struct Statements {
            $(pub $name: String,)*
            /// Together they delete all of a user's state.
            pub erase: Vec<String>,
        }

        impl Statements {
            pub fn new(prefix: &Prefix) -> Self {
                let erase = |table| prefix.fill(&format!("DELETE FROM {{p}}data_{table} WHERE user = ?1"));
                Self { $($name: prefix.fill($sql),)* erase: USER_TABLES.iter().map(erase).collect() }
            }

            #[cfg(test)]
            fn all(&self) -> impl Iterator<Item = &String> {
                [$(&self.$name),*].into_iter().chain(&self.erase)
            }
        }
    };
}

statements! {
    format: "SELECT version FROM {p}data_format",

    user_number: "SELECT number FROM {p}data_users WHERE id = ?1",
    user: "SELECT document FROM {p}data_users WHERE id = ?1",
    users: "SELECT document FROM {p}data_users WHERE id >= ?1 ORDER BY id",
    revision: "SELECT revision FROM {p}data_users WHERE number = ?1",
    put_user: "INSERT INTO {p}data_users (id, enabled, document, due, stamped) VALUES (?1, ?2, ?3, ?4, ?4)
        ON CONFLICT (id) DO UPDATE SET enabled = ?2, document = ?3, revision = revision + 1",
    remove_user: "DELETE FROM {p}data_users WHERE number = ?1",

    owner: "SELECT u.id FROM {p}data_accounts a JOIN {p}data_users u ON u.number = a.user
        WHERE a.connector = ?1 AND a.id = ?2",
    add_account: "INSERT INTO {p}data_accounts VALUES (?1, ?2, ?3)
        ON CONFLICT (connector, id) DO UPDATE SET user = ?3 WHERE user = ?3",
    remove_accounts: "DELETE FROM {p}data_accounts WHERE user = ?1",

    sync_marks: "SELECT scope, times, at FROM {p}data_sync_marks WHERE user = ?1 ORDER BY scope",
    put_sync_mark: "INSERT INTO {p}data_sync_marks VALUES (?1, ?2, 1, ?3)
        ON CONFLICT (user, scope) DO UPDATE SET times = times + 1, at = ?3",
    remove_sync_mark: "DELETE FROM {p}data_sync_marks WHERE user = ?1 AND scope = ?2 AND times = ?3",

    lease: "SELECT due, asked, stamped, session, started, leased_until FROM {p}data_users WHERE number = ?1",
    put_lease: "UPDATE {p}data_users SET due = ?2, asked = ?3, stamped = ?4, session = ?5, started = ?6, leased_until = ?7
        WHERE number = ?1",
    stamped_ahead: "SELECT number FROM {p}data_users WHERE stamped > ?1",
    next_due: "SELECT number, id FROM {p}data_users u
        WHERE due <= ?1 AND (session IS NULL OR leased_until <= ?1) AND NOT EXISTS (
            SELECT 1 FROM {p}data_accounts a WHERE a.user = u.number AND instr(?2, '<' || hex(a.connector) || '>'))
        ORDER BY due",
    queue: "SELECT count(*) FILTER (WHERE is_free), count(*) FILTER (WHERE NOT is_free), min(due) FILTER (WHERE is_free)
        FROM (SELECT due, session IS NULL OR leased_until <= ?1 AS is_free FROM {p}data_users WHERE due <= ?1 AND enabled)",

    sharers: "SELECT u.id, s.entry FROM {p}data_shares s JOIN {p}data_users u ON u.number = s.user WHERE s.hash = ?1",
    add_share: "INSERT INTO {p}data_shares VALUES (?2, ?1, ?3)",
    remove_share: "DELETE FROM {p}data_shares WHERE hash = ?2 AND user = ?1 AND entry = ?3",

    ledger: "SELECT 'head', document FROM {p}data_ledgers WHERE user = ?1",
    account_states: "SELECT 'account', document FROM {p}data_account_states WHERE user = ?1",
    context_states: "SELECT 'context', document FROM {p}data_contexts WHERE user = ?1 AND document IS NOT NULL",
    put_ledger: "INSERT INTO {p}data_ledgers VALUES (?1, ?2, ?3)
        ON CONFLICT (user) DO UPDATE SET last_good_sync = ?2, document = ?3",
    put_account_state: "INSERT INTO {p}data_account_states VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT (user, connector, account) DO UPDATE SET document = ?4",
    remove_account_state: "DELETE FROM {p}data_account_states WHERE user = ?1 AND connector = ?2 AND account = ?3",
    put_context: "INSERT OR REPLACE INTO {p}data_contexts
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)",
    remove_context: "DELETE FROM {p}data_contexts WHERE user = ?1 AND context = ?2",

    sync_state: "SELECT name, temporary, value FROM {p}data_sync_states WHERE user = ?1 AND context = ?2",
    put_state: "INSERT INTO {p}data_sync_states VALUES (?1, ?2, ?3, ?4, ?5)
        ON CONFLICT (user, context, name) DO UPDATE SET temporary = ?4, value = ?5",
    remove_state: "DELETE FROM {p}data_sync_states WHERE user = ?1 AND context = ?2 AND name = ?3",

    entry: "SELECT document FROM {p}data_entries WHERE user = ?1 AND id = ?2",
    collection: "SELECT document FROM {p}data_entries WHERE user = ?1 AND collection = ?2 AND id > ?3 ORDER BY id",
    add_entry: "INSERT INTO {p}data_entries VALUES (?1, ?2, ?3, ?4)",
    replace_entry: "UPDATE {p}data_entries SET document = ?3 WHERE user = ?1 AND id = ?2",
    remove_entry: "DELETE FROM {p}data_entries WHERE user = ?1 AND id = ?2",

    linked: "SELECT entry FROM {p}data_links WHERE user = ?1 AND context = ?2 AND entry > ?3 AND linked
        ORDER BY entry",
    count_linked: "SELECT count(*) FROM {p}data_links WHERE user = ?1 AND context = ?2 AND linked",
    due: "SELECT entry FROM {p}data_links
        WHERE user = ?1 AND context = ?2 AND (due, entry) > (?3, ?4) AND due <= ?5 ORDER BY due, entry",
    put_link: "INSERT INTO {p}data_links VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (user, context, entry)
        DO UPDATE SET present = ?4, linked = ?5, due = ?6, status = ?7, error = ?8",
    remove_link: "DELETE FROM {p}data_links WHERE user = ?1 AND context = ?2 AND entry = ?3",

    row: "SELECT entry FROM {p}data_rows WHERE user = ?1 AND context = ?2 AND id = ?3",
    rows: "SELECT id, version FROM {p}data_rows WHERE user = ?1 AND context = ?2 AND id >= ?3 AND present
        ORDER BY id",
    put_row: "INSERT INTO {p}data_rows VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (user, context, id)
        DO UPDATE SET present = ?5, version = ?6 WHERE entry = ?4",
    remove_row: "DELETE FROM {p}data_rows WHERE user = ?1 AND context = ?2 AND id = ?3",

    marked: "SELECT entry FROM {p}data_marks WHERE user = ?1 AND context = ?2 AND mark = ?3 AND entry > ?4
        ORDER BY entry",
    count_marked: "SELECT count(*) FROM {p}data_marks WHERE user = ?1 AND context = ?2 AND mark = ?3",
    add_mark: "INSERT INTO {p}data_marks VALUES (?1, ?2, ?3, ?4)",
    remove_mark: "DELETE FROM {p}data_marks WHERE user = ?1 AND context = ?2 AND mark = ?3 AND entry = ?4",

    keyed: "SELECT k.entry FROM {p}data_keys k WHERE k.user = ?1 AND k.hash = ?2 AND NOT EXISTS (
            SELECT 1 FROM {p}data_links l WHERE l.user = ?1 AND l.context = ?3 AND l.entry = k.entry AND l.present)
        ORDER BY k.entry",
    is_present: "SELECT present FROM {p}data_links WHERE user = ?1 AND context = ?2 AND entry = ?3 AND present",
    staged_keys: "SELECT keys FROM {p}data_staged_keys WHERE user = ?1",
    staged_bytes: "SELECT sum(length(keys)) FROM {p}data_staged_keys WHERE user = ?1",
    stage_keys: "INSERT INTO {p}data_staged_keys VALUES (?1, ?2)",
    unstage_keys: "DELETE FROM {p}data_staged_keys WHERE user = ?1",
    add_key: "INSERT INTO {p}data_keys VALUES (?1, ?2, ?3)",
    remove_key: "DELETE FROM {p}data_keys WHERE user = ?1 AND hash = ?2 AND entry = ?3",

    referring: "SELECT entry FROM {p}data_references WHERE user = ?1 AND hash = ?2 AND entry > ?3 ORDER BY entry",
    add_reference: "INSERT INTO {p}data_references VALUES (?1, ?2, ?3)",
    remove_reference: "DELETE FROM {p}data_references WHERE user = ?1 AND hash = ?2 AND entry = ?3",

    journal: "SELECT position, document FROM {p}data_journal WHERE user = ?1
        AND position > ?2 AND position < ?3 ORDER BY position",
    journal_back: "SELECT position, document FROM {p}data_journal WHERE user = ?1
        AND position > ?2 AND position < ?3 ORDER BY position DESC",
    record_journal: "SELECT position, document FROM {p}data_journal INDEXED BY {p}data_journal_by_record
        WHERE user = ?1 AND position > ?2 AND position < ?3 AND record = ?4 AND (?5 IS NULL OR session = ?5)
        ORDER BY position",
    record_journal_back: "SELECT position, document FROM {p}data_journal INDEXED BY {p}data_journal_by_record
        WHERE user = ?1 AND position > ?2 AND position < ?3 AND record = ?4 AND (?5 IS NULL OR session = ?5)
        ORDER BY position DESC",
    session_journal: "SELECT position, document FROM {p}data_journal INDEXED BY {p}data_journal_by_session
        WHERE user = ?1 AND position > ?2 AND position < ?3 AND session = ?4 ORDER BY position",
    session_journal_back: "SELECT position, document FROM {p}data_journal INDEXED BY {p}data_journal_by_session
        WHERE user = ?1 AND position > ?2 AND position < ?3 AND session = ?4 ORDER BY position DESC",
    add_event: "INSERT INTO {p}data_journal VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
    last_position: "SELECT max(pruned_to, coalesce((SELECT max(position) FROM {p}data_journal), 0))
        FROM {p}data_users WHERE number = ?1",
    note_pruning: "UPDATE {p}data_users SET pruned_to = max(pruned_to, ?2) WHERE number = ?1",
    journal_positions: "SELECT position FROM {p}data_journal WHERE user = ?1 ORDER BY position",
    erase_events: "DELETE FROM {p}data_journal WHERE user = ?1 AND record = ?2",
    prune_journal: "DELETE FROM {p}data_journal WHERE user = ?1 AND position <= ?2 AND at < ?3",

    history: "SELECT document FROM {p}data_history WHERE user = ?1 ORDER BY position DESC",
    add_session: "INSERT INTO {p}data_history (user, started, document) VALUES (?1, ?2, ?3)",
    remove_sessions: "DELETE FROM {p}data_history WHERE user = ?1 AND started < ?2",
    remove_later_sessions: "DELETE FROM {p}data_history WHERE user = ?1 AND started > ?2",
}

#[cfg(test)]
mod tests {
    use super::Statements;
    use crate::sqlite::SqliteStore;

    /// The steps of a statement's plan, on a connection set up as the store's are.
    fn plan(store: &SqliteStore, sql: &str) -> Vec<String> {
        let explain = |connection: &mut rusqlite::Connection| {
            let mut statement = connection.prepare(&format!("EXPLAIN QUERY PLAN {sql}"))?;
            let steps = statement.raw_query().mapped(|row| row.get(3)).collect::<Result<_, _>>()?;
            Ok(steps)
        };
        store.database().with(explain).unwrap()
    }

    fn store() -> (SqliteStore, Statements) {
        let store = SqliteStore::options().in_memory().unwrap();
        let statements = store.database().sql.clone();
        (store, statements)
    }

    #[test]
    fn no_statement_scans_or_sorts() {
        let (store, statements) = store();
        // The format's table has one row.
        for sql in statements.all().filter(|sql| **sql != statements.format && !sql.starts_with("INSERT")) {
            let plan = plan(&store, sql);
            let seeks = |step: &String| step.starts_with("SEARCH") && !step.contains("AUTOMATIC");
            assert!(plan.iter().any(seeks), "{sql}: {plan:?}");
            assert!(plan.iter().all(|step| seeks(step) || step.contains("SUBQUERY")), "{sql}: {plan:?}");
        }
    }

    /// A search by user alone would pass the test above, and still read all of that user's rows.
    #[test]
    fn every_look_up_seeks_by_all_of_its_terms() {
        let (store, sql) = store();
        for (sql, terms) in [
            (&sql.entry, "(user=? AND id=?)"),
            (&sql.collection, "(user=? AND collection=? AND id>?)"),
            (&sql.linked, "(user=? AND context=? AND entry>?)"),
            (&sql.due, "(user=? AND context=? AND (due,entry)>(?,?) AND due<?)"),
            (&sql.row, "(user=? AND context=? AND id=?)"),
            (&sql.rows, "(user=? AND context=? AND id>?)"),
            (&sql.marked, "(user=? AND context=? AND mark=? AND entry>?)"),
            (&sql.count_marked, "(user=? AND context=? AND mark=?)"),
            (&sql.keyed, "(user=? AND hash=?)"),
            (&sql.keyed, "(user=? AND context=? AND entry=?)"),
            (&sql.referring, "(user=? AND hash=? AND entry>?)"),
            (&sql.sync_state, "(user=? AND context=?)"),
            (&sql.next_due, "(due<?)"),
            (&sql.next_due, "(user=?)"),
            (&sql.owner, "(connector=? AND id=?)"),
            (&sql.sharers, "(hash=?)"),
            (&sql.erase_events, "(user=? AND record=?)"),
            (&sql.journal, "(user=? AND rowid>? AND rowid<?)"),
            (&sql.journal_back, "(user=? AND rowid>? AND rowid<?)"),
            (&sql.prune_journal, "(user=? AND rowid<?)"),
            (&sql.record_journal, "(user=? AND record=? AND rowid>? AND rowid<?)"),
            (&sql.record_journal_back, "(user=? AND record=? AND rowid>? AND rowid<?)"),
            (&sql.session_journal, "(user=? AND session=? AND rowid>? AND rowid<?)"),
            (&sql.session_journal_back, "(user=? AND session=? AND rowid>? AND rowid<?)"),
            (&sql.remove_sessions, "(user=? AND started<?)"),
        ] {
            let plan = plan(&store, sql);
            assert!(plan.iter().any(|step| step.ends_with(terms)), "{sql}: {plan:?}");
        }
    }
}
