//! A connector, from a service's items and shelves.

use super::items::{self, Items};
use super::memory::Memory;
use super::settings::Settings;
use super::shelves::{Folders, Shelves};
use super::{Kind, Unfit};
use crate::{
    AdapterError, Call, Capabilities, Connector, DeltaPage, DeltaSource, Domain, Feed, Fields, Folder,
    FolderWrite, Outcome, Page, PageToken, Read, Record, RowId, SyncState, Target, Write,
};

/// The entry of a sync state that says which shelf it is for.
const SHELF: &str = "shelf";

/// One kind of item in one service.
pub(crate) struct Service {
    pub fields: fn() -> Vec<&'static str>,
    pub capabilities: fn() -> Capabilities,
    /// See [`Capabilities::converts`].
    pub convert: fn(&Settings, &Record) -> Result<Record, Unfit>,
    pub has_feed: bool,
    /// The items of the shelf with this id.
    pub items: for<'a> fn(&'a Settings, &'a Call<'a>, String) -> Opened<dyn Items + 'a>,
    pub shelves: for<'a> fn(&'a Settings, &'a Call<'a>) -> Opened<dyn Shelves + 'a>,
}

type Opened<T> = Result<Box<T>, AdapterError>;

#[derive(Clone)]
pub(crate) struct Cloud {
    pub settings: Settings,
    pub service: fn(Kind) -> &'static Service,
}

impl Cloud {
    fn kind(call: &Call<'_>) -> Result<Kind, AdapterError> {
        Kind::of(call.domain().class()).ok_or_else(|| {
            AdapterError::misconfigured(format!(
                "it holds contacts, events and tasks, and not {}",
                call.domain().name()
            ))
        })
    }

    fn with_folders<T>(
        &self,
        call: &Call<'_>,
        work: impl FnOnce(&Folders<'_>) -> Result<T, AdapterError>,
    ) -> Result<T, AdapterError> {
        Memory::check(call)?;
        let shelves = |kind| ((self.service)(kind).shelves)(&self.settings, call);
        work(&Folders { call, kind: Self::kind(call)?, shelves: &shelves })
    }

    fn shelf(&self, call: &Call<'_>) -> Result<Option<String>, AdapterError> {
        self.with_folders(call, |folders| folders.shelf(call.target()))
    }

    fn items<'a>(&'a self, call: &'a Call<'a>, shelf: String) -> Result<Box<dyn Items + 'a>, AdapterError> {
        ((self.service)(Self::kind(call)?).items)(&self.settings, call, shelf)
    }
}

impl Connector for Cloud {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        self.shelf(call)?.map_or_else(|| Ok(Page::default()), |shelf| self.items(call, shelf)?.list(page))
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        match self.shelf(call)? {
            Some(shelf) => items::read(&*self.items(call, shelf)?, ids),
            None => Ok(vec![Read::Absent; ids.len()]),
        }
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        if writes.iter().all(|write| write.id().is_some()) && self.shelf(call)?.is_none() {
            return Ok(vec![Outcome::Gone; writes.len()]);
        }
        match self.with_folders(call, |folders| folders.shelf_to_write(call.target())) {
            Ok(shelf) => items::write(&*self.items(call, shelf)?, writes),
            // An error would put the writes in doubt.
            Err(error) if error.kind() == crate::ErrorKind::Retry => {
                Ok(vec![Outcome::RetryLater(error.wait()); writes.len()])
            }
            Err(error) if error.kind() == crate::ErrorKind::SignIn => Err(error),
            Err(error) => Ok(vec![Outcome::Rejected(error.to_string()); writes.len()]),
        }
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        let (service, settings) = ((self.service)(Self::kind(call)?), self.settings.clone());
        let mut capabilities = (service.capabilities)().fields((service.fields)());
        // Then every account reaches the same person's data, whatever its id.
        if let Some(address) = &settings.address {
            capabilities = capabilities
                .place(format!("{address} {}", call.target().map_or("", Target::as_str)).trim_end());
        }
        Ok(capabilities.converts(move |fields| (service.convert)(&settings, fields).ok()))
    }

    fn fields(&self, domain: &Domain) -> Fields {
        Kind::of(domain.class()).map(|kind| Fields::only(((self.service)(kind).fields)())).unwrap_or_default()
    }

    fn delta_source(&self, call: &Call<'_>) -> Option<&dyn DeltaSource> {
        let has_feed = (self.service)(Self::kind(call).ok()?).has_feed;
        // A shelf that is yet to be made has none.
        (has_feed && (call.target().is_none() || self.shelf(call).ok()?.is_some())).then_some(self)
    }

    fn supports(&self, domain: &Domain) -> bool {
        Kind::of(domain.class()).is_some()
    }

    fn folders(&self, call: &Call<'_>) -> Result<Vec<Folder>, AdapterError> {
        self.with_folders(call, |folders| folders.list())
    }

    fn write_folder(&self, call: &Call<'_>, write: &FolderWrite) -> Result<Target, AdapterError> {
        self.with_folders(call, |folders| folders.write(write))
    }

    fn moved(&self, call: &Call<'_>, missing: &[RowId]) -> Result<Vec<(RowId, RowId)>, AdapterError> {
        self.shelf(call)?.map_or_else(|| Ok(Vec::new()), |shelf| self.items(call, shelf)?.moved(missing))
    }

    fn move_rows(
        &self,
        call: &Call<'_>,
        ids: &[RowId],
        to: Option<&Target>,
    ) -> Result<Vec<Option<RowId>>, AdapterError> {
        match self.shelf(call)? {
            Some(shelf) => {
                self.items(call, shelf)?.move_to(ids, &|| self.with_folders(call, |it| it.shelf_to_write(to)))
            }
            None => Ok(vec![None; ids.len()]),
        }
    }
}

impl DeltaSource for Cloud {
    /// Every one of these feeds may lag or repeat itself.
    fn feed(&self) -> Feed {
        Feed::Log
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        let shelf =
            self.shelf(call)?.ok_or_else(|| AdapterError::cursor_expired("the collection is gone"))?;
        Ok(self.items(call, shelf.clone())?.position()?.with(SHELF, shelf))
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let shelf = self.shelf(call)?.filter(|shelf| state.text(SHELF) == Some(shelf));
        self.items(call, shelf.ok_or_else(|| AdapterError::cursor_expired("the collection was made anew"))?)?
            .poll(state)
    }
}

/// Makes a public connector of a struct whose only field is a [`Cloud`], with the methods that both services have.
macro_rules! cloud_connector {
    ($name:ident) => {
        impl $name {
            /// Lets it mail people: the attendees of a meeting that the account's user has newly made, and those of the
            /// service's own meetings when one is changed, answered or cancelled. Without this, no one is mailed, and such
            /// changes wait.
            #[must_use]
            pub fn send_invitations(mut self) -> Self {
                self.0.settings.sends_invitations = true;
                self
            }

            /// For a connector that serves one person, whose account has some other id: gives their address.
            #[must_use]
            pub fn address(mut self, address: impl Into<String>) -> Self {
                self.0.settings.address = Some(address.into());
                self
            }

            /// Names the user's time zone, such as `Europe/Berlin`. An event whose times have no zone is put in it, and
            /// without it is refused.
            ///
            /// It fails if no zone has that name.
            pub fn zone(mut self, name: &str) -> Result<Self, AdapterError> {
                self.0.settings.set_zone(name).map(|()| self)
            }

            /// Sends every request to this URL, and not to the service's own: for a national cloud, a gateway or a test.
            ///
            /// It fails unless the URL is `https` or `http`. Tokens go unencrypted only to this machine.
            pub fn url(mut self, url: &str) -> Result<Self, AdapterError> {
                self.0.settings.set_url(url).map(|()| self)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }

        const _: () = {
            use $crate::{Call, Capabilities, Connector, DeltaSource, Domain, Fields, Folder, FolderWrite};
            use $crate::{Outcome, Page, PageToken, Read, RowId, Target, Write};

            impl Connector for $name {
                fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
                    self.0.list(call, page)
                }

                fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
                    self.0.read(call, ids)
                }

                fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
                    self.0.write(call, writes)
                }

                fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
                    self.0.capabilities(call)
                }

                fn fields(&self, domain: &Domain) -> Fields {
                    self.0.fields(domain)
                }

                fn delta_source(&self, call: &Call<'_>) -> Option<&dyn DeltaSource> {
                    self.0.delta_source(call)
                }

                fn supports(&self, domain: &Domain) -> bool {
                    self.0.supports(domain)
                }

                fn folders(&self, call: &Call<'_>) -> Result<Vec<Folder>, AdapterError> {
                    self.0.folders(call)
                }

                fn write_folder(&self, call: &Call<'_>, write: &FolderWrite) -> Result<Target, AdapterError> {
                    self.0.write_folder(call, write)
                }

                fn moved(
                    &self,
                    call: &Call<'_>,
                    missing: &[RowId],
                ) -> Result<Vec<(RowId, RowId)>, AdapterError> {
                    self.0.moved(call, missing)
                }

                fn move_rows(
                    &self,
                    call: &Call<'_>,
                    ids: &[RowId],
                    to: Option<&Target>,
                ) -> Result<Vec<Option<RowId>>, AdapterError> {
                    self.0.move_rows(call, ids, to)
                }
            }
        };
    };
}

pub(crate) use cloud_connector;
