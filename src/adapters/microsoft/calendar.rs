//! Events, through Graph.

use std::time::Duration;

use super::api::{self, Graph};
use super::event::{self, DERIVED, EVENT, PEOPLE, SELECT};
use super::folders::{self, Folders};
use super::properties::{self, OURS};
use super::series::{self as item, recurrence_id, within};
use crate::adapters::cloud::api::{Api, Ask, Sent, escape};
use crate::adapters::cloud::connector::Service;
use crate::adapters::cloud::items::{self, Destination, Items, Job};
use crate::adapters::cloud::json::{self, Json, KEPT, Paths as _, json};
use crate::adapters::cloud::members::Members;
use crate::adapters::cloud::series::{self, APART, Step, Wanted};
use crate::adapters::cloud::{Kind, Unfit, meetings, schedule};
use crate::adapters::http::Method;
use crate::{
    AdapterError, Create, Listed, Outcome, Page, PageToken, Receipt, Record, Row, RowId, Timestamp, Value,
    Version,
};

/// What a user changes only for themselves.
const PERSONAL: [&str; 3] = ["isReminderOn", "reminderMinutesBeforeStart", "categories"];
/// An occurrence is looked for so long before and after its time, since a day has no zone.
const LEEWAY: Duration = Duration::from_hours(24);

/// Graph's delta for events is of a span of time, and reports those that leave it as deleted. So they are listed.
pub(super) static SERVICE: Service = Service {
    fields: || EVENT.fields().chain(PEOPLE.fields()).chain(schedule::FIELDS).collect(),
    capabilities: series::capabilities,
    convert: item::convert,
    has_feed: false,
    items: |settings, call, id| {
        let path = folders::items_path(Kind::Events, &id);
        Ok(Box::new(Calendar {
            graph: Graph::new(settings, call)?,
            members: Members::new(call, &path),
            path,
        }))
    },
    shelves: |settings, call| Ok(Box::new(Folders(Graph::new(settings, call)?, Kind::Events))),
};

struct Calendar<'a> {
    graph: Graph<'a>,
    path: String,
    members: Members,
}

fn is_meeting(event: &Json) -> bool {
    !event.list("/attendees").is_empty() || event.list("/exceptionOccurrences").iter().any(is_meeting)
}

/// Whether Graph mails the attendees of a change or a delete. Nothing can tell it not to.
fn is_organized(event: &Json) -> bool {
    is_meeting(event) && event["isOrganizer"] != false
}

/// Whether it is too new to be listed for sure, and has not been touched since, as a move to the bin would have.
fn is_just_made(event: &Json, now: Timestamp) -> bool {
    let time = |path| event.text(path)?.parse::<Timestamp>().ok();
    time("/createdDateTime").zip(time("/lastModifiedDateTime")).is_some_and(|(created, modified)| {
        now < created + Duration::from_mins(5) && modified < created + Duration::from_secs(5)
    })
}

impl Calendar<'_> {
    fn event(&self, id: &str) -> String {
        format!("{}/{}", self.path, escape(id))
    }

    fn address(&self) -> &str {
        self.graph.settings.address(self.api().call)
    }

    fn read(&self, item: &Json) -> Result<Record, Unfit> {
        item::read(item, self.address())
    }

    /// It has the single events and the masters.
    fn listing(&self) -> Result<Vec<Json>, AdapterError> {
        self.graph.all(&self.graph.get(&self.path).query("$select", "changeKey").query("$top", "1000"))
    }

    fn body(&self, old: &Json, new: &Json) -> Json {
        let mut body = properties::pack(old, new.clone(), self.api().now());
        DERIVED.iter().for_each(|name| drop(body.remove(name)));
        body
    }

    /// The request that makes `old` into `new`, unless they are alike.
    fn patch(&self, old: &Json, new: &Json) -> Result<Option<Ask>, Unfit> {
        let mut new = new.clone();
        if (is_organized(old) || is_organized(&new))
            && let Err(unfit) = meetings::need_consent(self.graph.settings)
        {
            // Our own data is not worth a mail.
            new.put("/kept", old[KEPT].clone());
            if json::changed(old, &new).any(|(name, _)| !PERSONAL.contains(&name.as_str())) {
                return Err(unfit);
            }
        }
        Ok(self.graph.patch(&self.event(old.text("/id").unwrap_or_default()), old, &self.body(old, &new)))
    }

    /// An attendee's delete may send the organizer a refusal.
    fn delete(&self, old: &Json) -> Result<Ask, Unfit> {
        if (is_meeting(old) || old["isOrganizer"] == false) && old["isCancelled"] != true {
            meetings::need_consent(self.graph.settings)?;
        }
        Ok(self.graph.ask(Method::Delete, &self.event(old.text("/id").unwrap_or_default())))
    }

    fn answer(&self, event: &Record, old: &Json) -> Option<Result<Ask, Unfit>> {
        let action = event::answer(event, old, self.address())?;
        let path = format!("{}/{action}", self.event(old.text("/id").unwrap_or_default()));
        let ask = self.graph.ask(Method::Post, &path).body(json!({"sendResponse": true}));
        Some(meetings::need_consent(self.graph.settings).map(|()| ask))
    }

    fn create(&self, create: &Create) -> Result<Ask, Unfit> {
        item::convert(self.graph.settings, &create.fields)?;
        let event = Wanted::new(self.graph.settings, &create.fields)?.event;
        // Otherwise Outlook adds a reminder, and shows an event of whole days as free.
        let mut new = EVENT.write(
            &event,
            &json!({"isReminderOn": false, "showAs": "busy", "kept": {"key": create.key.to_string()}}),
        )?;
        match meetings::invites(self.graph.settings, self.api().call, &event, Some(create.occasion)) {
            true => new = PEOPLE.write(&event, &new)?,
            false => meetings::keep_people(&event, &mut new)?,
        }
        Ok(self.graph.ask(Method::Post, &self.path).body(self.body(&Json::Null, &new)))
    }

    fn update(&self, job: &Job<'_>) -> Result<Option<Ask>, Unfit> {
        let (old, fields) = (job.item(), job.wanted(|item| self.read(item))?);
        if schedule::FIELDS.iter().any(|field| job.touches(field)) {
            item::convert(self.graph.settings, &fields)?;
        }
        let event = Wanted::new(self.graph.settings, &fields)?.event;
        let mut new = EVENT.write(&event, old)?;
        if meetings::PEOPLE.iter().any(|field| job.touches(field)) {
            self.answer(&event, old).transpose()?;
            new = meetings::write_people(self.graph.settings, self.api().call, &PEOPLE, &event, &new)?;
        }
        self.patch(old, &new)
    }

    fn fetch_one(&self, id: &RowId) -> Result<Json, Outcome> {
        self.fetch(std::slice::from_ref(id))
            .map_err(|error| self.api().declined(&error))?
            .pop()
            .flatten()
            .ok_or(Outcome::Gone)
    }

    /// Brings the occurrences of a series in line, one request for each. Returns those that differed, unless that took no request.
    fn write_occurrences(
        &self,
        id: &RowId,
        before: &Record,
        wanted: &Wanted,
    ) -> Result<Option<Vec<Value>>, Outcome> {
        let series = self.fetch_one(id)?;
        let held = self.read(&series)?;
        let (steps, mut failure) = wanted.steps(before, &held);
        let is_at = |occurrence: &Json, time: &Value| recurrence_id(time, occurrence).as_ref() == Some(time);
        let mut known = series.list("/exceptionOccurrences").to_vec();
        let lookup = |(time, _): &(Value, Step)| {
            let at = time.approximate_instant().filter(|_| !known.iter().any(|it| is_at(it, time)))?;
            let ask = self
                .graph
                .get(&format!("{}/instances", self.event(id.as_str())))
                .query("$select", SELECT)
                .query("$top", "100");
            Some(
                ask.query("startDateTime", &*(at - LEEWAY).to_string())
                    .query("endDateTime", &*(at + LEEWAY).to_string()),
            )
        };
        let found = items::get_all(self.api(), &Vec::from_iter(steps.iter().filter_map(lookup)));
        for page in found.map_err(|error| self.api().declined(&error))?.iter().flatten() {
            known.extend_from_slice(page.list("/value"));
        }
        let asks = |(time, step): &(Value, Step)| {
            let missing = || match held.elements("excluded_dates").contains(time) {
                true => Unfit(format!("Outlook cannot bring back the cancelled occurrence of {time}")),
                false => Unfit(format!("Outlook has no occurrence at {time}")),
            };
            let mut old = within(&series, known.iter().find(|it| is_at(it, time)).ok_or_else(missing)?);
            // Its tag is the master's, which each of these writes changes.
            old.remove("@odata.etag");
            let Step::Set(fields) = step else { return Ok(vec![self.delete(&old)?]) };
            let mut new = series::write_occurrence(&EVENT, fields, &old)?;
            if is_meeting(&old) && fields.get("attendees").is_some() {
                new = meetings::write_people(self.graph.settings, self.api().call, &PEOPLE, fields, &new)?;
            }
            let own = self.read(&old)?;
            let answer =
                self.answer(fields, &old).filter(|_| own.get("attendees") != fields.get("attendees"));
            Ok(Vec::from_iter(
                self.patch(&old, &within(&series, &new))?.into_iter().chain(answer.transpose()?),
            ))
        };
        // One after another, since they are all changes to one item.
        let count = self.api().writes.get();
        for step in &steps {
            let write = |asks: Vec<Ask>| asks.iter().try_for_each(|ask| self.api().write(ask).map(drop));
            failure = failure.or(asks(step).map_err(|unfit: Unfit| unfit.into()).and_then(write).err());
        }
        let times = steps.into_iter().map(|(time, _)| time).collect();
        failure.map_or(Ok((self.api().writes.get() > count).then_some(times)), Err)
    }
}

impl Items for Calendar<'_> {
    fn api(&self) -> &Api<'_> {
        &self.graph.api
    }

    fn list(&self, _: Option<&PageToken>) -> Result<Page, AdapterError> {
        let events = self.listing()?;
        self.members.note(events.iter().filter_map(api::id));
        Ok(Page::new(
            events.iter().filter_map(|event| Some(Listed::Id(api::id(event)?, api::version(event)))),
        ))
    }

    /// Only a master can be asked for its exceptions.
    fn fetch(&self, ids: &[RowId]) -> Result<Vec<Option<Json>>, AdapterError> {
        let (ours, select) =
            (properties::expand(&[OURS]), format!("{SELECT},exceptionOccurrences,cancelledOccurrences"));
        let get = |id: &RowId, select: &str, expand: &str| {
            self.graph.get(&self.event(id.as_str())).query("$select", select).query("$expand", expand)
        };
        let events =
            items::get_all(self.api(), &Vec::from_iter(ids.iter().map(|id| get(id, SELECT, &ours))))?;
        let mut events = Vec::from_iter(events.into_iter().map(|event| event.map(properties::unpack)));
        let (asks, masters): (Vec<_>, Vec<_>) = (ids.iter().zip(&mut events))
            .filter(|(_, event)| event.as_ref().is_some_and(|it| it["type"] == "seriesMaster"))
            .map(|(id, master)| (get(id, &select, "exceptionOccurrences"), master))
            .unzip();
        for (master, whole) in masters.into_iter().zip(items::get_all(self.api(), &asks)?) {
            *master =
                master.as_ref().zip(whole).map(|(first, whole)| properties::with_those_of(first, whole));
        }
        let list = || Ok(self.listing()?.iter().filter_map(api::id).collect());
        self.members.confirm(ids, events, |event| is_just_made(event, self.api().now()), list)
    }

    fn version(&self, event: &Json) -> Option<Version> {
        api::version(event)
    }

    fn row(&self, id: &RowId, event: &Json) -> Result<Row, AdapterError> {
        Ok(items::row(self, id, event, self.read(event)?, "/lastModifiedDateTime"))
    }

    fn begin(&self, job: &Job<'_>) -> Result<Option<Ask>, Outcome> {
        Ok(match job {
            Job::Create(create) => Some(self.create(create)?),
            Job::Update(..) => self.update(job)?,
            Job::Delete(_, old) => Some(self.delete(old)?),
        })
    }

    fn finish(&self, job: &Job<'_>, first: Option<Sent>) -> Result<Receipt, Outcome> {
        let written = first.map(|sent| self.api().written(sent)).transpose()?;
        let (old, event) = (job.item(), written.as_ref().unwrap_or(job.item()));
        let id = job.id_in(event, "/id")?;
        if event["id"].is_null() {
            return Ok(Receipt::new(id));
        }
        self.members.note([id.clone()]);
        items::carry_on(self.api(), &id, written.is_some(), || {
            let wanted = Wanted::new(self.graph.settings, &job.wanted(|item| self.read(item))?)?;
            let has_occurrences =
                APART.iter().any(|field| wanted.event.get(field).is_some() || job.touches(field));
            let changed = match has_occurrences && !event["recurrence"].is_null() {
                true => self.write_occurrences(&id, &job.before(|item| self.read(item))?, &wanted)?,
                false => None,
            };
            if let Some(answer) = self.answer(&wanted.event, old).filter(|_| job.touches("attendees")) {
                return self.api().write(&answer?).map(|_| Receipt::new(&id));
            }
            let Some(changed) = changed else { return Ok(items::receipt(self, &id, event)) };
            // Those replies do not have the master's new version, and without one the write would count as half done.
            let now = self.fetch_one(&id)?;
            let is_as_written = EVENT.read(&properties::with_those_of(&now, event.clone()))
                == EVENT.read(&now)
                && wanted.differences(&self.read(&now)?).iter().all(|(time, _)| changed.contains(time));
            Ok(if is_as_written { items::receipt(self, &id, &now) } else { Receipt::new(&id) })
        })
    }

    /// Graph cannot move an event.
    fn move_to(&self, ids: &[RowId], _: &Destination<'_>) -> Result<Vec<Option<RowId>>, AdapterError> {
        meetings::refuse_to_move(self.fetch(ids)?.iter().flatten().find(|it| is_meeting(it)), "/subject")
            .map(|()| vec![None; ids.len()])
    }
}
