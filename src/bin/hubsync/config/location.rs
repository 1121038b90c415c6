//! Where a connector's data is, so that one which is pointed elsewhere starts afresh.

use std::path::Path;

use hubsync::DomainName;
use hubsync::config::ConnectorSettings;

/// What a connector's paths are relative to.
#[derive(Clone, Copy)]
pub struct Folders<'a> {
    /// The configuration's folder.
    pub base: &'a Path,
    /// The real path of the state's folder, or without a file for the state, of the configuration's.
    pub home: &'a Path,
}

impl Folders<'_> {
    /// Names the data at a real path. A path that is away has no name, for it may be a link to a drive that
    /// is not mounted.
    pub fn location(self, path: &Path) -> Option<Location> {
        let from_home = crate::place::way_from(self.home, path);
        let text = |path: &Path| path.display().to_string();
        path.exists().then(|| Location { name: text(path), alias: from_home.as_deref().map(text) })
    }
}

/// Where a connector's data is. A file's name outlasts a move of the state, and its alias, which is the way
/// to it from the state, a move of both.
#[derive(Default)]
pub struct Location {
    name: String,
    alias: Option<String>,
}

impl Location {
    pub fn of_server(name: String) -> Self {
        Self { name, alias: None }
    }

    /// `within` names the domain's part of the data.
    pub fn tell(
        &self,
        settings: ConnectorSettings,
        domain: &DomainName,
        within: impl Fn(&str) -> String,
    ) -> ConnectorSettings {
        let settings = settings.location(domain, within(&self.name));
        self.alias.iter().fold(settings, |settings, alias| settings.location_alias(domain, within(alias)))
    }
}
