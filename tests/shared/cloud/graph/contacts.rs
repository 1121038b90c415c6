//! Contacts.

use super::super::Reading;
use super::super::message::{Answer, Answered, Asked, Json, json, list, ok, text};
use super::{Graph, Item, Kind, error, refuse_nulls, require, shown};

impl Graph {
    pub(super) fn contact(&mut self, asked: &Asked, folder: &str, path: &[&str]) -> Answer {
        let [id, rest @ ..] = path else {
            refuse_nulls(&asked.body)?;
            let empty = json!({
                "parentFolderId": folder, "displayName": "", "birthday": null, "mobilePhone": null, "personalNotes": "",
                "categories": [], "emailAddresses": [], "homePhones": [], "businessPhones": [],
                "homeAddress": {}, "businessAddress": {}, "otherAddress": {},
            });
            let item = self.blank(Kind::Contact, folder, empty);
            return self.keep_contact(asked, item);
        };
        let mut item = self.item(asked, id)?;
        match (&*asked.method, rest) {
            ("GET", []) => ok(shown(asked, &item.json)),
            ("PATCH", []) => self.keep_contact(asked, item),
            ("DELETE", []) => self.remove(item),
            // `profilephoto-get`, which also shows a description of a photo that is not there.
            ("GET", ["photo"]) if self.reading == Reading::Harsh => {
                ok(json!({"id": "1x1", "height": 1, "width": 1}))
            }
            ("GET", _) if item.photo.is_empty() => Err(error(404, "ImageNotFound")),
            ("GET", ["photo"]) => ok(json!({"id": "96X96", "height": 96, "width": 96})),
            ("GET", _) => Ok(Answered { status: 200, bytes: item.photo, ..Answered::default() }),
            // `profilephoto-update`. The schema says that it cannot be deleted. That the contact gets a new tag is assumed.
            ("PUT", ["photo", "$value"]) => {
                require(asked.bytes.len() <= 4 << 20, 413, "ErrorMessageSizeExceeded")?;
                item.photo.clone_from(&asked.bytes);
                self.store(item, &json!({}));
                ok(Json::Null)
            }
            _ => Err(error(405, "ErrorInvalidRequest")),
        }
    }

    /// Outlook has so many places and no more (io-msgraph's live tests). A change without `displayName` makes that
    /// up anew (`contact-update`).
    fn keep_contact(&mut self, asked: &Asked, item: Item) -> Answer {
        let mut changes = asked.body.clone();
        let room = [("emailAddresses", 3), ("homePhones", 2), ("businessPhones", 2)];
        require(
            room.iter().all(|(name, most)| list(&changes[name]).len() <= *most),
            400,
            "ErrorInvalidProperty",
        )?;
        if changes["displayName"].is_null() {
            let parts = ["givenName", "surname"]
                .map(|name| text(changes.get(name).unwrap_or(&item.json[name])).to_owned());
            changes["displayName"] = parts.join(" ").trim().into();
        }
        if let Some(note) = changes["personalNotes"].as_str() {
            changes["personalNotes"] = note.replace('\n', "\r\n").into();
        }
        ok(shown(asked, &self.store(item, &changes)))
    }
}
