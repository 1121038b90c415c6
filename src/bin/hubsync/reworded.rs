//! A contact sheet whose advice names the command's flags, and not the library's methods.

use hubsync::csv::ContactSheet;
use hubsync::{
    AdapterError, Call, Capabilities, Connector, Domain, Outcome, Page, PageToken, Patch, Read, Record,
    RowId, Write,
};

const WORDS: [(&str, &str); 3] = [
    ("`ContactSheet::date_order`", "--date-order (`date_order` in a configuration)"),
    ("`ContactSheet::encoding`", "--encoding (`encoding` in a configuration)"),
    ("to a `CsvConnector`", "with --config"),
];

pub struct Reworded(pub ContactSheet);

fn reworded(message: &str) -> String {
    WORDS.iter().fold(message.into(), |message, (theirs, ours)| message.replace(theirs, ours))
}

pub fn error(error: AdapterError) -> AdapterError {
    AdapterError::new(error.kind(), reworded(&error.get_ref().to_string()))
}

impl Connector for Reworded {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        self.0.list(call, page).map_err(error)
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let reword = |read| match read {
            Read::Unreadable(why) => Read::Unreadable(reworded(&why)),
            other => other,
        };
        Ok(self.0.read(call, ids).map_err(error)?.into_iter().map(reword).collect())
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let reword = |outcome| match outcome {
            Outcome::Rejected(why) => Outcome::Rejected(reworded(&why)),
            other => other,
        };
        Ok(self.0.write(call, writes).map_err(error)?.into_iter().map(reword).collect())
    }

    fn undo_damage(&self, domain: &Domain, last: &Record, read: &Record) -> Patch {
        self.0.undo_damage(domain, last, read)
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        self.0.capabilities(call).map_err(error)
    }

    fn supports(&self, domain: &Domain) -> bool {
        self.0.supports(domain)
    }
}
