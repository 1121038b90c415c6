//! An account's calendars.

use super::api;
use crate::adapters::cloud::api::{Api, Ask, escape};
use crate::adapters::cloud::json::{Json, Paths as _, json};
use crate::adapters::cloud::shelves::{Shelf, Shelves};
use crate::adapters::http::Method;
use crate::{AdapterError, Look};

pub(super) const PRIMARY: &str = "primary";
const LIST: &str = "/calendar/v3/users/me/calendarList";

pub(super) struct Calendars<'a>(pub Api<'a>);

pub(super) fn path(id: &str) -> String {
    format!("/calendar/v3/calendars/{}", escape(id))
}

impl Shelves for Calendars<'_> {
    fn list(&self) -> Result<Vec<Shelf>, AdapterError> {
        let shelf = |entry: &Json| {
            let (is_usual, is_read_only) = (entry["primary"] == true, entry["accessRole"] != "owner");
            // A user's own name for someone else's calendar cannot be changed from here.
            let name = entry.text("/summaryOverride").filter(|_| is_read_only).or(entry.text("/summary"));
            Some(Shelf {
                id: if is_usual { PRIMARY } else { entry.text("/id")? }.into(),
                name: name.unwrap_or_default().into(),
                color: entry.text("/backgroundColor").map(str::to_owned),
                is_read_only,
                is_usual,
            })
        };
        let ask = Ask::get(LIST)
            .query("maxResults", "250")
            .query("showHidden", "true")
            .query("minAccessRole", "reader");
        Ok(api::all(&self.0, &ask, "/items")?.iter().filter_map(shelf).collect())
    }

    fn usual(&self) -> Result<String, AdapterError> {
        Ok(PRIMARY.into())
    }

    fn make(&self, name: &str) -> Result<String, AdapterError> {
        self.0.made(
            self.0.send(&Ask::new(Method::Post, "/calendar/v3/calendars").body(json!({"summary": name})))?,
            "/id",
        )
    }

    fn change(&self, id: &str, look: &Look) -> Result<(), AdapterError> {
        if let Some(name) = &look.name {
            self.0.change(&Ask::new(Method::Patch, path(id)).body(json!({"summary": name})))?;
        }
        let Some(color) = look.color.as_deref().and_then(|color| color.get(..7)) else { return Ok(()) };
        let colors = json!({"backgroundColor": color.to_lowercase(), "foregroundColor": "#000000"});
        self.0.change(
            &Ask::new(Method::Patch, format!("{LIST}/{}", escape(id)))
                .query("colorRgbFormat", "true")
                .body(colors),
        )
    }

    fn is_empty(&self, id: &str) -> Result<bool, AdapterError> {
        let events = api::all(&self.0, &Ask::get(format!("{}/events", path(id))), "/items")?;
        Ok(events.iter().all(|event| event["status"] == "cancelled"))
    }

    fn remove(&self, id: &str) -> Result<(), AdapterError> {
        self.0.change(&Ask::new(Method::Delete, path(id)))
    }
}
