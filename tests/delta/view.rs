use std::collections::BTreeMap;
use std::sync::Mutex;

use hubsync::detection::{ChangeType, DeltaView, EntryKey, ViewColumns, ViewEntry, ViewLayout, ViewTables};
use hubsync::{
    AdapterError, Anchor, Call, Change, DeltaSource, Domain, ErrorKind, PartialRow, Patch, Record, Row,
    RowId, SyncState, Value,
};

use crate::{cycle, ids, step};

#[derive(Default)]
struct Tables {
    view: Mutex<BTreeMap<u64, Record>>,
    multi_values: BTreeMap<RowId, Record>,
    lacks: &'static [&'static str],
}

impl ViewTables for Tables {
    fn columns(&self, _: &Call<'_>) -> Result<ViewColumns, AdapterError> {
        let view = ["id", "site", "title", "photo", "type", "attribute", "CHANGE_TYPE"];
        Ok(ViewColumns::new(["id", "title", "photo"], view.into_iter().filter(|c| !self.lacks.contains(c))))
    }

    fn entries(
        &self,
        _: &Call<'_>,
        after: Option<&EntryKey>,
        limit: usize,
    ) -> Result<Vec<ViewEntry>, AdapterError> {
        let from = after.map_or(0, |key| key.as_str().parse::<u64>().unwrap() + 1);
        let entry = |(key, row): (&u64, &Record)| ViewEntry::new(EntryKey::new(key.to_string()), row.clone());
        Ok(self.view.lock().unwrap().range(from..).take(limit).map(entry).collect())
    }

    fn remove(&self, _: &Call<'_>, keys: &[EntryKey]) -> Result<(), AdapterError> {
        self.view.lock().unwrap().retain(|key, _| !keys.contains(&EntryKey::new(key.to_string())));
        Ok(())
    }

    fn multi_values(&self, _: &Call<'_>, ids: &[RowId]) -> Result<Vec<Record>, AdapterError> {
        Ok(ids.iter().map(|id| self.multi_values.get(id).cloned().unwrap_or_default()).collect())
    }
}

fn layout() -> ViewLayout {
    ViewLayout::new(Anchor::new(["id"]))
}

fn view(layout: ViewLayout) -> DeltaView<Tables> {
    DeltaView::new(Tables::default(), layout).page_size(2)
}

fn enter(view: &DeltaView<Tables>, key: u64, change: &str, id: &str, rest: &[(&str, &str)]) {
    let row = Record::from_iter(rest.iter().copied()).with("id", id).with("CHANGE_TYPE", change);
    view.tables().view.lock().unwrap().insert(key, row);
}

fn left(view: &DeltaView<Tables>) -> Vec<u64> {
    view.tables().view.lock().unwrap().keys().copied().collect()
}

fn import(view: &DeltaView<Tables>) -> hubsync::DeltaPage {
    cycle(view, &Call::new("hr", &Domain::new("user")), &mut SyncState::new())
}

fn attribute(id: &str, changes: Patch) -> Change {
    Change::ModifyAttribute(PartialRow::new(id, changes))
}

#[test]
fn changes_arrive_in_order_with_their_payloads_and_leave_the_view() {
    let view = view(layout());
    enter(&view, 1, "Add", "b", &[("title", "Clerk")]);
    enter(&view, 2, "MODIFY  ", "b", &[]);
    enter(&view, 3, "Delete", "a", &[("title", "Sales")]);
    let expected = [
        Change::Add(Row::new("b", [("id", "b"), ("title", "Clerk")]).into()),
        Change::Modify(Row::new("b", [("id", "b")]).into()),
        Change::Delete("a".into()),
    ];
    assert_eq!(import(&view).changes, expected);
    assert_eq!(left(&view), [0_u64; 0]);
}

#[test]
fn change_types_can_be_renamed_and_their_old_names_are_then_unknown() {
    let view = view(layout().rename(ChangeType::Add, "I").rename(ChangeType::Delete, "D"));
    enter(&view, 1, "I", "a", &[]);
    enter(&view, 2, "d", "b", &[]);
    enter(&view, 3, "Add", "c", &[]);
    assert_eq!((ids(&import(&view)), left(&view)), ("a -b".into(), vec![3]));
}

#[test]
fn two_change_types_with_one_name_are_refused() {
    let error =
        view(layout().rename(ChangeType::Delete, "modify")).position(&Call::new("hr", &Domain::new("user")));
    assert_eq!(
        error.unwrap_err().to_string(),
        r#"the change types Modify and Delete are both called "Modify""#
    );
}

#[test]
fn a_page_full_of_unknown_change_types_is_reported_and_kept_and_blocks_no_one() {
    let view = view(layout());
    enter(&view, 1, "Upsert", "a", &[]);
    enter(&view, 2, "Modify_Attribute", "b", &[("attribute", "title")]);
    enter(&view, 3, "Add", "c", &[]);
    let page = import(&view);
    assert_eq!((ids(&page), left(&view)), ("c".into(), vec![1, 2]));
    let warnings = [
        r#"delta view row "1" for a has the unknown change type "Upsert"; it was kept"#,
        r#"delta view row "2" for b is a "Modify_Attribute", but no attribute-name column is set; it was kept"#,
    ];
    assert_eq!(page.warnings, warnings);
    assert_eq!(import(&view).warnings, warnings);
}

#[test]
fn an_attribute_change_mentions_only_its_attribute() {
    let directs = Value::list(["x", "y"]);
    let multi_values = [("a".into(), Record::new().with("DIRECTS", &directs))].into();
    let view =
        DeltaView::new(Tables { multi_values, ..Tables::default() }, layout().attribute_name("attribute"));
    enter(&view, 1, "Modify_Attribute", "a", &[("attribute", "Title"), ("title", "Boss")]);
    enter(&view, 2, "Modify_Attribute", "a", &[("attribute", "PHOTO")]);
    enter(&view, 3, "Modify_Attribute", "a", &[("attribute", "DIRECTS")]);
    enter(&view, 4, "Modify_Attribute", "b", &[("attribute", "DIRECTS")]);
    enter(&view, 5, "Modify", "a", &[("attribute", "")]);
    enter(&view, 6, "Modify_Attribute", "a", &[("attribute", " ")]);
    let expected = [
        attribute("a", Patch::new().set("title", "Boss")),
        attribute("a", Patch::new().clear("photo")),
        attribute("a", Patch::new().set("DIRECTS", &directs)),
        attribute("b", Patch::new().clear("DIRECTS")),
        Change::Modify(Row::new("a", Record::new().with("id", "a").with("DIRECTS", directs)).into()),
    ];
    assert_eq!((import(&view).changes, left(&view)), (expected.to_vec(), vec![6]));
}

#[test]
fn a_domain_takes_and_removes_only_its_own_object_type() {
    let view = view(layout().object_type("type"));
    enter(&view, 1, "Add", "g", &[("type", "group")]);
    enter(&view, 2, "Nonsense", "h", &[("type", "Group")]);
    enter(&view, 3, "Add", "u", &[("type", "User")]);
    let users = import(&view);
    assert_eq!((ids(&users), users.warnings.len(), left(&view)), ("u".into(), 0, vec![1, 2]));
    let groups = cycle(&view, &Call::new("hr", &Domain::new("GROUP")), &mut SyncState::new());
    assert_eq!((ids(&groups), groups.warnings.len(), left(&view)), ("g".into(), 1, vec![2]));
}

#[test]
fn an_anchor_can_have_several_columns_and_a_row_without_one_is_kept() {
    let view = view(ViewLayout::new(Anchor::new(["site", "id"])));
    enter(&view, 1, "Add", "7", &[("site", "Oslo")]);
    enter(&view, 2, "Delete", "7", &[]);
    let page = import(&view);
    assert_eq!((ids(&page), left(&view)), ("Oslo+7".into(), vec![2]));
    assert_eq!(page.warnings, [r#"delta view row "2" has no anchor in "site"; it was kept"#]);
}

#[test]
fn a_view_that_lacks_a_column_is_refused_by_name() {
    let domain = Domain::new("user");
    for lacks in [&["id"], &["photo"], &["type"], &["attribute"], &["CHANGE_TYPE"]] {
        let layout = layout().change_type("CHANGE_TYPE").object_type("type").attribute_name("attribute");
        let view = DeltaView::new(Tables { lacks, ..Tables::default() }, layout);
        let error = view.poll(&Call::new("hr", &domain), &SyncState::new()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Misconfigured);
        assert_eq!(error.to_string(), format!("the delta view lacks the column {:?}", lacks[0]));
    }
}

#[test]
fn a_row_committed_behind_the_cursor_is_neither_removed_nor_skipped() {
    let (view, domain, mut state) = (view(layout()), Domain::new("user"), SyncState::new());
    let call = Call::new("hr", &domain);
    enter(&view, 1, "Add", "a", &[]);
    enter(&view, 3, "Add", "c", &[]);
    state.advance(&view.poll(&call, &state).unwrap());
    enter(&view, 2, "Add", "slow", &[]);
    view.acknowledge(&call, &state).unwrap();
    assert!(!step(&view, &call, &mut state).more);
    assert_eq!(ids(&cycle(&view, &call, &mut state)), "slow");
}

#[test]
fn a_crash_before_the_commit_or_before_the_removal_changes_nothing() {
    let (view, domain, mut state) = (view(layout()), Domain::new("user"), SyncState::new());
    let call = Call::new("hr", &domain);
    enter(&view, 1, "Add", "a", &[]);
    let lost = view.poll(&call, &state).unwrap();
    view.acknowledge(&call, &state).unwrap();
    let page = view.poll(&call, &state).unwrap();
    assert_eq!((&page, left(&view)), (&lost, vec![1]));

    state.advance(&page);
    enter(&view, 2, "Add", "b", &[]);
    view.acknowledge(&call, &state).unwrap();
    view.acknowledge(&call, &state).unwrap();
    assert_eq!(ids(&cycle(&view, &call, &mut state)), "b");
}
