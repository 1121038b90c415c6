//! Servers that mail people whatever `SCHEDULE-AGENT` says. A write that would have one do so waits for the user's consent.

use super::collection::Collection;
use super::learnt;
use super::reply::Fact;
use super::requests;
use super::scheduling::{Party, Scheduling, parties};
use super::url::Url;
use crate::AdapterError;
use crate::adapters::items::Format;

const ADVICE: &str =
    "It waits until you let the sync send invitations (--send-invitations, or `send_invitations`)";

impl Collection<'_> {
    /// Why a write must wait, if it must. `before` is empty for a create, and `after` is `None` for a delete.
    pub fn lacks_consent(&self, before: &[u8], after: Option<&[u8]>) -> Result<Option<String>, AdapterError> {
        if self.format == Format::Card || self.client.settings.scheduling != Scheduling::Client {
            return Ok(None);
        }
        let (is_sogo, is_google) = (self.url.is_sogos(), is_googles(&self.url));
        if !is_sogo && !is_google {
            return Ok(None);
        }
        let [old, new] = [before, after.unwrap_or_default()].map(|item| Vec::from_iter(parties(item)));
        let has_marked = |all: &[Party]| all.iter().any(|it| it.is_marked() && !it.is_organizer());
        let would_mail = if is_sogo {
            self.sogo_mails(&old, after.map(|_| &new[..]))?
        } else {
            has_marked(&old) || has_marked(&new)
        };
        Ok(would_mail
            .then(|| format!("this server would mail people about it, although it is told not to. {ADVICE}")))
    }

    /// SOGo heeds only the organizer's mark, and that only in what the organizer does.
    fn sogo_mails(&self, old: &[Party], new: Option<&[Party]>) -> Result<bool, AdapterError> {
        let attendees = |all: &'_ [Party]| {
            Vec::from_iter(all.iter().filter(|it| !it.is_organizer()).map(|it| (it.identity(), it.answer())))
        };
        let organizer = old.iter().chain(new.unwrap_or_default()).find(|it| it.is_organizer());
        if organizer.is_some_and(|it| !it.is_marked()) {
            let is_added =
                |it: &Party| it.is_marked() && old.iter().all(|old| old.identity() != it.identity());
            return Ok(new.unwrap_or_default().iter().any(is_added));
        }
        if !old.iter().any(|it| it.is_marked() && !it.is_organizer())
            || new.is_some_and(|new| attendees(new) == attendees(old))
        {
            return Ok(false);
        }
        let addresses = self.own_addresses()?;
        let is_own = |party: &&Party| addresses.iter().any(|address| party.is_at(address));
        let own_answer = |all: &[Party]| all.iter().find(is_own).map(Party::answer);
        Ok(match organizer {
            // It takes the user for the organizer, and cancels for whoever is dropped.
            None => new
                .is_none_or(|new| old.iter().any(|old| new.iter().all(|it| it.identity() != old.identity()))),
            Some(organizer) if is_own(&organizer) => false,
            // It replies in the user's name.
            Some(_) => own_answer(old).is_some() && new.is_none_or(|new| own_answer(new) != own_answer(old)),
        })
    }

    pub fn own_addresses(&self) -> Result<Vec<String>, AdapterError> {
        if let Some(known) = learnt::with(self.client.call, |it| it.addresses.clone()) {
            return Ok(known);
        }
        let (reply, responses) = self.ask(&requests::addresses())?;
        let principal = responses.iter().find_map(|it| reply.url.join(it.get(Fact::Principal)?).ok());
        let principal = principal.ok_or_else(|| reply.garbled("it does not say who the user is"))?;
        let responses = self.client.send(&principal, &requests::addresses())?.multistatus()?.responses;
        let addresses =
            Vec::from_iter(responses.iter().flat_map(|it| it.all(Fact::Address)).map(str::to_owned));
        learnt::with(self.client.call, |it| it.addresses = Some(addresses.clone()));
        Ok(addresses)
    }
}

/// Google is reported to mail attendees whatever it is told.
fn is_googles(url: &Url) -> bool {
    ["apidata.googleusercontent.com", "calendar.google.com", "www.google.com"].contains(&url.host())
}
