//! Events, through the Calendar API.

use std::cell::RefCell;
use std::collections::HashMap;

use indexmap::IndexMap;

use super::calendars::{self, Calendars, PRIMARY};
use super::event::{EVENT, PEOPLE};
use super::series::{EXCEPTIONS, is_cancelled, pack, recurrence_id, row_id, within};
use super::{api, series as item};
use crate::adapters::cloud::api::{Api, Ask, Sent, escape};
use crate::adapters::cloud::connector::Service;
use crate::adapters::cloud::items::{self, Destination, Items, Job};
use crate::adapters::cloud::json::{self, Json, Paths as _, json};
use crate::adapters::cloud::series::{self, APART, Step, Wanted};
use crate::adapters::cloud::settings::Settings;
use crate::adapters::cloud::table::put_list;
use crate::adapters::cloud::{Kind, Unfit, meetings, schedule};
use crate::adapters::http::Method;
use crate::{
    AdapterError, Change, Create, DeltaPage, Limit, Listed, Outcome, Page, PageToken, Receipt, Record, Row,
    RowId, SyncState, Value, Version, Write,
};

/// What a user changes only for themselves.
const PERSONAL: [&str; 4] = ["reminders", "transparency", "visibility", "kept"];

pub(super) static SERVICE: Service = Service {
    fields: || EVENT.fields().chain(PEOPLE.fields()).chain(schedule::FIELDS).collect(),
    capabilities: || {
        series::capabilities()
            .batch_size(50)
            .keyed_creates()
            .limit("note", Limit::new().chars(item::MOST_NOTE_CHARS))
    },
    convert: item::convert,
    has_feed: true,
    items: |settings, call, id| {
        let api = api::open(settings, call, Kind::Events)?;
        Ok(Box::new(Calendar { api, settings, id, taken: RefCell::default() }))
    },
    shelves: |settings, call| Ok(Box::new(Calendars(api::open(settings, call, Kind::Events)?))),
};

struct Calendar<'a> {
    api: Api<'a>,
    settings: &'a Settings,
    id: String,
    /// The events that have each UID which has been looked for, deleted ones too.
    taken: RefCell<HashMap<String, Vec<Json>>>,
}

/// Without one of its own, the create's key, so that a repeat finds the first.
fn uid(create: &Create) -> String {
    create.fields.get("uid").and_then(json::as_text).unwrap_or_else(|| create.key.to_string())
}

/// Whether Google tells attendees of changes. It does not for a private copy.
fn is_meeting(event: &Json) -> bool {
    let has_attendees = |event: &Json| !event.list("/attendees").is_empty();
    event["privateCopy"] != true
        && (has_attendees(event) || event.list("/exceptions").iter().any(has_attendees))
}

impl Calendar<'_> {
    fn events(&self) -> String {
        format!("{}/events", calendars::path(&self.id))
    }

    fn event(&self, method: Method, id: &str) -> Ask {
        Ask::new(method, format!("{}/{}", self.events(), escape(id)))
    }

    fn listing(&self) -> Ask {
        Ask::get(self.events()).query("maxResults", "2500")
    }

    fn with_uid(&self, uid: &str) -> Ask {
        self.listing().query("iCalUID", uid).query("showDeleted", "true")
    }

    /// The whole of each of these listings. Few have a second page.
    fn list_all(&self, asks: &[Ask]) -> Result<Vec<Vec<Json>>, AdapterError> {
        let whole = |(ask, sent): (&Ask, Sent)| match self.api.body(sent?)? {
            page if page["nextPageToken"].is_null() => Ok(page.list("/items").to_vec()),
            _ => api::all(&self.api, ask, "/items"),
        };
        asks.iter().zip(self.api.send_all(asks)).map(whole).collect()
    }

    /// Every event, by the row that it is part of.
    fn everything(&self) -> Result<IndexMap<String, Vec<Json>>, AdapterError> {
        let mut rows = IndexMap::<_, Vec<_>>::new();
        for event in api::all(&self.api, &self.listing(), "/items")? {
            rows.entry(row_id(&event).unwrap_or_default().to_owned()).or_default().push(event);
        }
        Ok(rows)
    }

    /// An import takes only a meeting that the calendar's owner is part of.
    fn can_import(&self, event: &Record) -> bool {
        let owner = if self.id == PRIMARY { self.settings.address(self.api.call) } else { &self.id };
        let people = || event.elements("attendees").iter().chain(event.get("organizer"));
        meetings::PEOPLE.iter().all(|field| event.get(field).is_some())
            && people().all(|it| meetings::address(it).is_some())
            && people().any(|it| meetings::is_at(it, owner))
    }

    /// `sendUpdates` for a change. It fails if people would have to be told, and may not be.
    fn updates(&self, old: &Json, new: &Json) -> Result<&'static str, Unfit> {
        let mut changed = json::changed(old, new).map(|(name, _)| name.as_str());
        let is_news = match old["organizer"]["self"] == true {
            true => changed.any(|name| !PERSONAL.contains(&name)),
            // To the organizer, a delete is a refusal.
            false => changed.any(|name| name == "attendees") || is_cancelled(new),
        };
        if is_news && (is_meeting(old) || is_meeting(new)) {
            meetings::need_consent(self.settings).map(|()| "all")
        } else {
            Ok("none")
        }
    }

    /// The request that makes `old` into `new`, unless they are alike.
    fn replace(&self, old: &Json, new: &Json) -> Result<Option<Ask>, Unfit> {
        let ask = self
            .event(Method::Put, old.text("/id").unwrap_or_default())
            .header("if-match", old.text("/etag"));
        Ok(Some(ask.query("sendUpdates", self.updates(old, new)?).body(pack(new))).filter(|_| old != new))
    }

    /// `deleted` is an event that still has the UID, and can only be brought back.
    fn create(&self, create: &Create, deleted: Option<&Json>) -> Result<Ask, Unfit> {
        item::convert(self.settings, &create.fields)?;
        let event = item::wanted(self.settings, &create.fields)?.event.with("uid", uid(create));
        // A copy must not gain the calendar's own reminders.
        let blank = json!({"status": "confirmed", "reminders": {"useDefault": false}, "kept": {"key": create.key.to_string()}});
        let mut new = EVENT.write(&event, &blank)?;
        let invites = meetings::invites(self.settings, self.api.call, &event, Some(create.occasion));
        let imports = !invites && deleted.is_none() && self.can_import(&event);
        match invites || imports {
            true => new = PEOPLE.write(&event, &new)?,
            false => meetings::keep_people(&event, &mut new)?,
        }
        if imports {
            new.put("/privateCopy", true);
            return Ok(Ask::new(Method::Post, format!("{}/import", self.events())).body(pack(&new)));
        }
        new.remove("organizer");
        let ask = match deleted {
            Some(old) => {
                new.put("/sequence", old["sequence"].as_i64().unwrap_or(0).saturating_add(1));
                self.event(Method::Put, old.text("/id").unwrap_or_default())
                    .header("if-match", old.text("/etag"))
            }
            None => Ask::new(Method::Post, self.events()),
        };
        Ok(ask.query("sendUpdates", if invites { "all" } else { "none" }).body(pack(&new)))
    }

    fn update(&self, job: &Job<'_>) -> Result<Option<Ask>, Unfit> {
        let (old, fields) = (job.item(), job.wanted(item::read)?);
        if old["id"].is_null() {
            return Ok(None);
        }
        if schedule::FIELDS.iter().any(|field| job.touches(field)) {
            item::convert(self.settings, &fields)?;
        }
        let mut event = item::wanted(self.settings, &fields)?.event;
        // While the series stays put, an occurrence is cancelled by itself, which leaves the others alone.
        if !job.touches("start") && !job.touches("recurrence") {
            let (listed, excluded) = (EVENT.read(old)?, event.remove("excluded_dates"));
            let stays = |date: &&Value| excluded.as_ref().is_some_and(|it| it.elements().contains(date));
            put_list(&mut event, "excluded_dates", listed.elements("excluded_dates").iter().filter(stays));
        }
        let mut new = EVENT.write(&event, old)?;
        if meetings::PEOPLE.iter().any(|field| job.touches(field)) {
            new = meetings::write_people(self.settings, self.api.call, &PEOPLE, &event, &new)?;
        }
        self.replace(old, &new)
    }

    /// What a create comes to when its UID is taken. Returns the event that it has made, now or earlier.
    fn create_again(&self, create: &Create, events: &[Json]) -> Result<Json, Outcome> {
        match events.iter().find(|event| event["recurringEventId"].is_null()) {
            Some(old) if is_cancelled(old) => self.api.write(&self.create(create, Some(old))?),
            Some(old) if item::unpack(old)["kept"]["key"] == create.key.to_string() => {
                Ok(Json::from_iter([("id", old["id"].clone())]))
            }
            _ => Err(Outcome::Rejected("the calendar has another event with its UID".into())),
        }
    }

    /// Brings the occurrences of a series in line, and returns the series as that leaves it.
    fn write_occurrences(&self, id: &RowId, before: &Record, wanted: &Wanted) -> Result<Json, Outcome> {
        let declined = |error| self.api.declined(&error);
        let mut series =
            self.fetch(std::slice::from_ref(id)).map_err(declined)?.pop().flatten().ok_or(Outcome::Gone)?;
        let (steps, mismatch) = wanted.steps(before, &item::read(&series)?);
        let is_at = |event: &Json, time: &Value| {
            recurrence_id(event).and_then(|it| schedule::like(time, &it)).as_ref() == Some(time)
        };
        let mut known = series.list("/exceptions").to_vec();
        let lookup = |(time, _): &(Value, Step)| {
            let start = if let Value::Date(day) = time {
                day.to_string()
            } else {
                time.approximate_instant()?.to_string()
            };
            let ask = Ask::get(format!("{}/instances", self.event(Method::Get, id.as_str()).path));
            (!known.iter().any(|it| is_at(it, time)))
                .then(|| ask.query("originalStart", &*start).query("showDeleted", "true"))
        };
        let lookups = Vec::from_iter(steps.iter().filter_map(lookup));
        known.extend(self.list_all(&lookups).map_err(declined)?.into_iter().flatten());

        let ask = |(time, step): &(Value, Step)| {
            let found = known
                .iter()
                .find(|it| is_at(it, time))
                .ok_or_else(|| Unfit(format!("Google has no occurrence at {time}")))?;
            let old = within(&series, found);
            let mut new = old.clone();
            match step {
                Step::Cancel => new.put("/status", "cancelled"),
                Step::Set(fields) => {
                    new.put(
                        "/status",
                        if is_cancelled(&old) { "confirmed".into() } else { old["status"].clone() },
                    );
                    new = series::write_occurrence(&EVENT, fields, &new)?;
                    if !old.list("/attendees").is_empty() && fields.get("attendees").is_some() {
                        new = meetings::write_people(self.settings, self.api.call, &PEOPLE, fields, &new)?;
                    }
                }
            }
            self.replace(&old, &within(&series, &new))
        };
        let (written, failure) = items::write_all(&self.api, steps.iter().map(ask).collect());
        let mut exceptions = series.remove(EXCEPTIONS).list("").to_vec();
        exceptions.retain(|old| written.iter().all(|new| new["id"] != old["id"]));
        series.put("/exceptions", [exceptions, written].concat());
        mismatch.or(failure).map_or(Ok(series), Err)
    }
}

impl Items for Calendar<'_> {
    fn api(&self) -> &Api<'_> {
        &self.api
    }

    /// In one page, since the parts of a series may be on any of Google's.
    fn list(&self, _: Option<&PageToken>) -> Result<Page, AdapterError> {
        let listed = |(id, events): (String, Vec<Json>)| {
            let (item, id) = (item::gather(&id, &events)?, RowId::from(id));
            Some(self.row(&id, &item).map_or(Listed::Id(id, None), Listed::Row))
        };
        Ok(Page::new(self.everything()?.into_iter().filter_map(listed)))
    }

    fn fetch(&self, ids: &[RowId]) -> Result<Vec<Option<Json>>, AdapterError> {
        let masters = items::get_all(
            &self.api,
            &Vec::from_iter(ids.iter().map(|id| self.event(Method::Get, id.as_str()))),
        )?;
        let series_uid = |master: &'_ Json| {
            master
                .text("/iCalUID")
                .filter(|_| !is_cancelled(master) && !master.list("/recurrence").is_empty())
                .map(|it| self.with_uid(it))
        };
        let mut listings =
            self.list_all(&Vec::from_iter(masters.iter().flatten().filter_map(series_uid)))?.into_iter();
        // A deleted event is still found. So where none is, the calendar may be gone, or have only some occurrences.
        let all = if masters.contains(&None) { self.everything()? } else { IndexMap::new() };
        let whole = |(id, master): (&RowId, &Option<Json>)| match master {
            Some(master) => {
                let others = series_uid(master).and_then(|_| listings.next()).unwrap_or_default();
                item::gather(id.as_str(), others.iter().filter(|it| it["id"] != master["id"]).chain([master]))
            }
            None => item::gather(id.as_str(), all.get(id.as_str())?),
        };
        Ok(ids.iter().zip(&masters).map(whole).collect())
    }

    /// Google may give no tag for a cancelled occurrence.
    fn version(&self, item: &Json) -> Option<Version> {
        let tag = |event| Json::text(event, if is_cancelled(event) { "/id" } else { "/etag" });
        Some(items::digest(item.list("/exceptions").iter().chain([item]).filter_map(tag)))
    }

    fn row(&self, id: &RowId, item: &Json) -> Result<Row, AdapterError> {
        Ok(items::row(self, id, item, item::read(item)?, "/updated"))
    }

    /// An import would write over an event that has the same UID, so each is looked for first.
    fn prepare(&self, writes: &[Write]) -> Result<(), AdapterError> {
        let imports = writes.iter().filter_map(|write| match write {
            Write::Create(create) if self.can_import(&create.fields) => Some(uid(create)),
            _ => None,
        });
        let uids = Vec::from_iter(imports);
        let found = self.list_all(&Vec::from_iter(uids.iter().map(|uid| self.with_uid(uid))))?;
        self.taken.replace(uids.into_iter().zip(found).filter(|(_, events)| !events.is_empty()).collect());
        Ok(())
    }

    fn begin(&self, job: &Job<'_>) -> Result<Option<Ask>, Outcome> {
        Ok(match job {
            Job::Create(create) if self.taken.borrow().contains_key(&uid(create)) => None,
            Job::Create(create) => Some(self.create(create, None)?),
            Job::Update(..) => self.update(job)?,
            Job::Delete(_, old) if old["id"].is_null() => None,
            Job::Delete(id, old) => {
                let updates = self.updates(old, &json!({"status": "cancelled"}))?;
                Some(
                    self.event(Method::Delete, id.as_str())
                        .query("sendUpdates", updates)
                        .header("if-match", old.text("/etag")),
                )
            }
        })
    }

    fn finish(&self, job: &Job<'_>, first: Option<Sent>) -> Result<Receipt, Outcome> {
        let is_taken = |sent: &Sent| sent.as_ref().is_ok_and(|it| it.status == 409 && !it.says("conflict"));
        let (written, is_revived) = match (job, first) {
            (Job::Create(create), first) if first.as_ref().is_none_or(is_taken) => {
                let known = self.taken.borrow_mut().remove(&uid(create));
                let events =
                    known.map_or_else(|| api::all(&self.api, &self.with_uid(&uid(create)), "/items"), Ok);
                (Some(self.create_again(create, &events.map_err(|error| self.api.declined(&error))?)?), true)
            }
            (Job::Delete(id, old), None) => {
                let live = old.list("/exceptions").iter().filter(|it| !is_cancelled(it));
                let delete = |it: &Json| {
                    let updates = self.updates(it, &json!({"status": "cancelled"}))?;
                    Ok(it.text("/id").map(|id| self.event(Method::Delete, id).query("sendUpdates", updates)))
                };
                let (deleted, failure) = items::write_all(&self.api, live.map(delete).collect());
                return failure.map_or(Ok(Receipt::new(*id)), |it| {
                    Err(if deleted.is_empty() { it } else { Outcome::Unknown })
                });
            }
            (_, first) => (first.map(|sent| self.api.written(sent)).transpose()?, false),
        };
        let id = job.id_in(written.as_ref().unwrap_or(&Json::Null), "/id")?;
        if matches!(job, Job::Delete(..)) || written.as_ref().is_some_and(|it| it["etag"].is_null()) {
            return Ok(Receipt::new(id));
        }
        items::carry_on(&self.api, &id, written.is_some(), || {
            let (wanted, old) = (item::wanted(self.settings, &job.wanted(item::read)?)?, job.item());
            let mut series = written.clone().unwrap_or_else(|| old.clone());
            let has_work = match job {
                Job::Create(_) => is_revived || job.touches(EXCEPTIONS),
                // A change to the master may reach its exceptions too.
                _ => !old.list("/exceptions").is_empty() || APART.iter().any(|field| job.touches(field)),
            };
            if has_work && (!series.list("/recurrence").is_empty() || series["id"].is_null()) {
                let now = self.write_occurrences(&id, &job.before(item::read)?, &wanted)?;
                // Its version is not our write's if a user has changed the master since.
                let master = |event: &Json| series::read(&EVENT, &PEOPLE, &item::unpack(event));
                if master(&now) != master(&series) {
                    return Ok(Receipt::new(&id));
                }
                series = now;
            }
            Ok(items::receipt(self, &id, &series))
        })
    }

    fn position(&self) -> Result<SyncState, AdapterError> {
        api::position(&self.api, &self.listing().query("fields", "nextPageToken,nextSyncToken"))
    }

    fn poll(&self, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let change = |event: &Json| {
            let id = RowId::from(row_id(event)?);
            Some(if is_cancelled(event) && event["id"] == id.as_str() {
                Change::Delete(id)
            } else {
                Change::Modify(id.into())
            })
        };
        let answer = self.api.send(&api::since(self.listing(), state)?)?;
        api::changes(&self.api, answer, |page| {
            page.list("/items").iter().filter(|it| item::is_synced(it)).filter_map(change).collect()
        })
    }

    /// Google moves only the events that a user organizes. Another's meeting stays, for a copy of it would hear no more.
    fn move_to(&self, ids: &[RowId], to: &Destination<'_>) -> Result<Vec<Option<RowId>>, AdapterError> {
        let events = self.fetch(ids)?;
        let meeting = |is_it: &dyn Fn(usize, &Json) -> bool| {
            let mut found = events.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)));
            found.find(|(at, it)| is_meeting(it) && is_it(*at, it)).map(|(_, it)| it)
        };
        // A move gives a meeting another organizer, which its attendees must hear of.
        let may_move = |event: &Json| self.settings.sends_invitations && event["organizer"]["self"] == true;
        meetings::refuse_to_move(meeting(&|_, it| !may_move(it)), "/summary")?;
        let to = to()?;
        let to = if to == PRIMARY { self.settings.address(self.api.call) } else { &to };
        let ask = |(id, event): (&RowId, &Option<Json>)| {
            let path = format!("{}/move", self.event(Method::Post, id.as_str()).path);
            let updates = if event.as_ref().is_some_and(is_meeting) { "all" } else { "none" };
            Ask::new(Method::Post, path).query("destination", to).query("sendUpdates", updates)
        };
        let results = self.api.send_all(&Vec::from_iter(ids.iter().zip(&events).map(ask)));
        let moved = ids.iter().zip(results).map(|(id, sent)| items::moved(&self.api, id, Some(sent)));
        let moved = moved.collect::<Result<Vec<_>, _>>()?;
        meetings::refuse_to_move(meeting(&|at, _| moved[at].is_none()), "/summary").map(|()| moved)
    }
}
