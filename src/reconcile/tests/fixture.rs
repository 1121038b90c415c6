//! Two contexts, and the records and entries to try the decisions on.

use std::sync::Arc;

use proptest::collection::btree_set;
use proptest::option;
use proptest::prelude::*;

use crate::config::{Binding, Domain, ElementKey, Field, JoinKey, Level, Settings};
use crate::connector::{Capabilities, Outcome, Receipt, Row, Versions};
use crate::reconcile::derived;
use crate::reconcile::effects::Effects;
use crate::reconcile::join::promote;
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::read::{observe, unmatched};
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::{CollectionRules, Env};
use crate::reconcile::rules::resolve::{self, Configured};
use crate::reconcile::values::elements;
use crate::reconcile::write::outcome::{self, Attempt};
use crate::reconcile::write::plan;
use crate::record::{CreateKey, Record, RecordId, Timestamp, Value};
use crate::store::{Body, CollectionId, ContextId, ContextState, Entry, RecordEntry, UnmatchedRow};

/// It wins conflicts.
pub const CRM: ContextId = ContextId(1);
pub const PHONE: ContextId = ContextId(2);
pub const NOW: Timestamp = Timestamp::from_micros(1 << 50);

pub struct World(pub CollectionRules);

/// Values come from a few, so that they often meet. Each record has a name, by which rows join.
pub fn record() -> impl Strategy<Value = Record> {
    let text = || option::of("[abc]");
    ("[abc]", text(), text(), text(), btree_set("[wxyz]", 0..3)).prop_map(|(name, note, start, end, tags)| {
        let singles = [("name", Some(name)), ("note", note), ("start", start), ("end", end)];
        let singles = singles.into_iter().filter_map(|(field, text)| Some((field, Value::from(text?))));
        singles
            .chain(elements::to_value(tags.into_iter().map(Value::from)).map(|set| ("tags", set)))
            .collect()
    })
}

pub fn entry_of(number: u8, body: Body) -> Entry {
    Entry::new(RecordId::from_bytes([number; 16]), CollectionId(1), body)
}

impl World {
    /// Both systems store just what they are sent, and check versions.
    pub fn exact() -> Self {
        Self::with(Capabilities::new().exact().versions(Versions::Unique))
    }

    pub fn with(capabilities: Capabilities) -> Self {
        let domain =
            Domain::new("things").field("tags", Field::set(ElementKey::Text)).key(JoinKey::new(["name"]));
        let domain = Arc::new(domain.field("start", Field::group("time")).field("end", Field::group("time")));
        let contexts = [(CRM, "crm"), (PHONE, "phone")].map(|(id, name)| {
            let binding = &Binding::new(name, "things");
            let given = Configured {
                domain: &domain,
                binding,
                name: name.into(),
                fields: crate::Fields::any(),
                sharing: None,
                level: Level::Full,
                filters: &[],
                mapping: &binding.mapping,
                has_owner: false,
                reference_fields: Vec::new(),
            };
            resolve::context_rules(
                given,
                Some(capabilities.clone()),
                &mut ContextState { id, ..ContextState::default() },
            )
        });
        Self(CollectionRules {
            id: CollectionId(1),
            domain,
            contexts: contexts.into(),
            retired: Vec::new(),
            dormant: Vec::new(),
            dormant_sharing: Vec::new(),
            is_referred_to: false,
            bridges_groups: false,
            settings: Arc::new(Settings::new()),
        })
    }

    pub fn env(&self, context: ContextId) -> Env<'_> {
        Env::new(&self.0, self.0.context(context).unwrap(), NOW)
    }

    pub fn same(&self, left: &Record, right: &Record) -> bool {
        elements::same_content(&self.0.domain, left, right)
    }

    /// A row that the hub has just read for the first time.
    pub fn new_row(&self, context: ContextId, fields: &Record) -> UnmatchedRow {
        let (unknown, row) =
            (unmatched::unknown(context, "new".into(), false), Row::new("new", fields.clone()));
        unmatched::found(self.env(context), &unknown, row, crate::store::Scan::None, &mut Effects::default())
    }

    /// A record that the CRM has made, and that the phone is owed.
    pub fn made(&self, fields: &Record) -> RecordEntry {
        let (row, effects) = (self.new_row(CRM, fields), &mut Effects::default());
        let body =
            promote::promote(self.env(CRM), &row, fields.clone(), &Referents::default(), false, effects);
        self.saved(body.record().unwrap())
    }

    /// The same once the phone has it too, in the row `copy`.
    pub fn synced(&self, fields: &Record) -> RecordEntry {
        let mut entry = self.made(fields);
        self.write(PHONE, &mut entry, &Outcome::done(Receipt::new("copy").version("1"))).unwrap();
        self.saved(&entry)
    }

    /// An entry as a session would commit it, which must also survive the store.
    pub fn saved(&self, entry: &RecordEntry) -> RecordEntry {
        let mut entry = entry_of(1, Body::from(entry.clone()));
        derived::recompute(&self.0, &mut entry.body, NOW, &mut Effects::default());
        assert_eq!(serde_json::from_str::<Entry>(&serde_json::to_string(&entry).unwrap()).unwrap(), entry);
        entry.body.record().unwrap().clone()
    }

    /// Makes the write that a context is owed, if there is one, and gives it this answer.
    pub fn write(&self, context: ContextId, entry: &mut RecordEntry, answer: &Outcome) -> Option<Attempt> {
        let (env, effects) = (self.env(context), &mut Effects::default());
        let plan = plan::plan(env, entry, &Referents::default());
        let attempt = outcome::begin(env, entry, plan, || CreateKey::from_bytes([7; 16]), effects)?;
        outcome::finish(env, entry, &attempt, answer, effects);
        Some(attempt)
    }

    /// A user has made this of a context's row, and the guard is not asked.
    pub fn edit(&self, context: ContextId, entry: &mut RecordEntry, fields: &Record) -> Effects {
        let row = Row::new(entry.link(context).unwrap().row_id().unwrap(), fields.clone()).version("edited");
        let mut effects = Effects::default();
        observe::found(
            self.env(context),
            entry,
            &row,
            ReadReason::Reported,
            &Referents::default(),
            &mut effects,
        );
        *entry = self.saved(entry);
        effects
    }
}
