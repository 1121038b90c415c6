//! Things to store. Only a hub can build most of them, so they are read from their stored form, which
//! no other file of the suite knows.

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::store::{
    ChangeSet, CollectionId, ContextId, Entry, EntryChange, HistoryEntry, JournalEntry, Ledger,
    LedgerChanges, Mark,
};
use crate::testkit::Violation;
use crate::testkit::conformance::suite::Checked;
use crate::{Lifetime, RecordId, SessionId, StateChanges, Timestamp};

pub(super) const CRM: ContextId = ContextId(1);
pub(super) const PHONE: ContextId = ContextId(u32::MAX);
pub(super) const BOOK: CollectionId = CollectionId(i64::MIN);

/// Text that a careless store would cut, fold, convert or run.
pub(super) const AWKWARD: &str = "O'Neil\"); --\0\\ %_ Zoë 🦀\n";

/// Ids sort as their numbers do, and differ in both their first and their last bytes.
pub(super) fn id(n: u32) -> RecordId {
    RecordId::from_bytes((u128::from(n) << 96 | u128::from(!n)).to_be_bytes())
}

pub(super) fn number(entry: &Entry) -> u32 {
    (u128::from_be_bytes(entry.id().to_bytes()) >> 96) as u32
}

pub(super) fn session(n: u32) -> SessionId {
    SessionId::from_bytes(id(n).to_bytes())
}

pub(super) fn time(micros: i64) -> Timestamp {
    Timestamp::from_micros(micros)
}

fn read<T: DeserializeOwned>(form: Json) -> Checked<T> {
    serde_json::from_value(form).map_err(|error| Violation::new(format!("a sample is not valid: {error}")))
}

/// A link in the making.
pub(super) struct Link(Json);

/// A live link to a row.
pub(super) fn link(context: ContextId, row: &str) -> Link {
    Link(json!({ "context": context, "row": row }))
}

/// A link that has no row yet.
pub(super) fn rowless(context: ContextId) -> Link {
    Link(json!({ "context": context, "standing": "absent" }))
}

impl Link {
    fn with(mut self, name: &str, value: Json) -> Self {
        if let Some(form) = self.0.as_object_mut() {
            form.insert(name.into(), value);
        }
        self
    }

    pub fn version(self, version: &str) -> Self {
        self.with("version", version.into())
    }

    pub fn due(self, micros: i64) -> Self {
        self.with("due", micros.into())
    }

    /// Its row is no longer present.
    pub fn gone(self) -> Self {
        self.with("standing", "gone".into())
    }

    /// Gives a live link this mark. One that is a state takes the place of `Linked`.
    pub fn marked(self, mark: Mark) -> Self {
        match mark {
            Mark::Linked => self,
            Mark::Unjoined => self.with("standing", json!({ "unjoined": "open" })),
            Mark::Held => self.with("standing", json!({ "held": ["open", "late_copy"] })),
            Mark::Contested => self.with("standing", json!({ "held": ["open", "ambiguous"] })),
            Mark::KeptOut => self.with("standing", json!({ "kept_out": "open" })),
            Mark::InDoubt => self.with("standing", "creating".into()),
            Mark::Abandoned => {
                let create =
                    json!({ "action": { "create": id(1) }, "fate": { "doubt": 5 }, "row": {}, "hub": {} });
                self.with("standing", "abandoned".into()).with("intents", json!([create])).due(5)
            }
            Mark::EchoPending => self.with("echo", true.into()),
            Mark::Gone => self.gone().with("removal", "proposed".into()),
            Mark::HeldDelete => self.gone().with("removal", "held".into()),
            Mark::Suspect => self.with("suspect", json!({ "review": "proposed" })),
            Mark::HeldClear => self.with("suspect", json!({ "review": { "held": "clears" } })),
            Mark::HeldShuffle => self.with("suspect", json!({ "review": { "held": "shuffle" } })),
            Mark::HeldRollback => self.with("suspect", json!({ "review": { "held": "rollback" } })),
            Mark::Arrived => self.with("arrived", true.into()),
            Mark::Failing => self.with(
                "trouble",
                json!({ "kind": "rejected", "message": AWKWARD, "attempts": 1, "retry_at": 5 }),
            ),
        }
    }
}

/// An entry in the making.
pub(super) struct Sample {
    n: u32,
    collection: CollectionId,
    fields: Json,
    keys: Vec<i64>,
    references: Vec<i64>,
    links: Vec<Json>,
}

pub(super) fn entry(n: u32) -> Sample {
    let fields = json!({ "n": n });
    Sample { n, collection: BOOK, fields, keys: Vec::new(), references: Vec::new(), links: Vec::new() }
}

impl Sample {
    pub fn collection(self, collection: CollectionId) -> Self {
        Self { collection, ..self }
    }

    pub fn keys(self, keys: &[i64]) -> Self {
        Self { keys: keys.to_vec(), ..self }
    }

    pub fn references(self, references: &[i64]) -> Self {
        Self { references: references.to_vec(), ..self }
    }

    pub fn link(mut self, link: Link) -> Self {
        self.links.push(link.0);
        self
    }

    /// Gives it every kind of value, and a large one.
    pub fn rich(self) -> Self {
        let fields = json!({
            AWKWARD: AWKWARD,
            "extremes": [i64::MIN, i64::MAX, true, "", [], {}],
            "price": { "$decimal": "12345678901234567890.10" },
            "times": [{ "$date": "1815-12-10" }, { "$time": "2030-01-31T09:00:00[Europe/Berlin]" }],
            "photo": { "$bytes": "AP8A".repeat(100_000) },
            "others": [{ "$row": "7" }, { "$record": id(7) }],
        });
        Self { fields, ..self }
    }

    /// A link in a state that has no record is all of its entry.
    pub fn build(self) -> Checked<Entry> {
        let is_alone = |link: &&Json| link["standing"].is_object() || link["standing"] == "abandoned";
        if let Some(link) = self.links.iter().find(is_alone) {
            return read(
                json!({ "format": 1, "id": id(self.n), "collection": self.collection, "links": [link] }),
            );
        }
        let record = json!({
            "fields": self.fields,
            "origin": { "from": "crm", "at": 1 },
            "keys": self.keys,
            "references": self.references,
        });
        read(json!({
            "format": 1, "id": id(self.n), "collection": self.collection, "record": record, "links": self.links,
        }))
    }
}

/// A ledger that has an account and a context for each of these, with this text in both.
pub(super) fn ledger_of(parts: &[(ContextId, &str)]) -> Checked<Ledger> {
    let account = |(id, text): &(ContextId, &str)| json!({ "connector": format!("system {}", id.0), "account": AWKWARD, "parked": text });
    let context = |(id, text): &(ContextId, &str)| {
        json!({
            "id": id, "connector": format!("system {}", id.0), "account": AWKWARD, "domain": "contacts",
            "collection": "", "scan": "none", "last_sync": time(1), "error": text,
            "terms": { "revision": 1, "fingerprint": i64::MIN, "others": { "read_since": 1, "write_since": 1 } },
        })
    };
    let (accounts, contexts): (Vec<_>, Vec<_>) = parts.iter().map(|it| (account(it), context(it))).unzip();
    let filled = [(BOOK, i64::MAX - parts.len() as i64)];
    read(json!({ "format": 1, "accounts": accounts, "contexts": contexts, "filled": filled }))
}

pub(super) fn ledger(error: &str) -> Checked<Ledger> {
    ledger_of(&[(CRM, error)])
}

/// Puts every part of a ledger, and removes none.
pub(super) fn putting(ledger: &Ledger) -> Option<LedgerChanges> {
    Some(LedgerChanges::advance(&mut Ledger::default(), ledger))
}

/// A change to a record, told apart from others by `at`.
pub(super) fn event(in_session: u32, record: u32, at: i64) -> Checked<JournalEntry> {
    read(json!({
        "session": session(in_session), "at": time(at), "collection": BOOK, "record": id(record),
        "connector": "crm", "event": { "changed": { "field": "note", "before": null, "after": AWKWARD } },
    }))
}

pub(super) fn past_session(n: u32, started: i64) -> Checked<HistoryEntry> {
    read(json!({
        "session": session(n), "started": time(started), "ended": time(started + 1_000_000),
        "taken": n, "written": 2, "waiting": 3, "error": AWKWARD,
    }))
}

/// The change set that `fill` makes of an empty one.
pub(super) fn changes(fill: impl FnOnce(&mut ChangeSet)) -> ChangeSet {
    let mut changes = ChangeSet::default();
    fill(&mut changes);
    changes
}

pub(super) fn adding(entries: impl IntoIterator<Item = Checked<Entry>>) -> Checked<ChangeSet> {
    let added = entries.into_iter().map(|entry| entry.map(EntryChange::add)).collect::<Checked<_>>()?;
    Ok(changes(|changes| changes.entries = added))
}

pub(super) fn setting(name: &str, value: &[u8], lifetime: Lifetime) -> StateChanges {
    let mut state = StateChanges::default();
    state.set(name, value, lifetime);
    state
}

/// Something of every kind that a store keeps, with entry `n` under every index.
pub(super) fn everything(n: u32) -> Checked<ChangeSet> {
    let link = link(CRM, &format!("row {n}")).version("v").due(5);
    let mut changes = adding([entry(n).keys(&[1]).references(&[2]).link(link).build()])?;
    changes.journal = vec![event(n, n, 1)?];
    changes.ledger = putting(&ledger(&format!("error {n}"))?);
    changes.sync_states = vec![(CRM, setting("token", &n.to_be_bytes(), Lifetime::Lasting))];
    changes.history = Some(past_session(n, 1)?);
    Ok(changes)
}
