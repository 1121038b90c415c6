use std::{collections::BTreeMap, sync::Mutex};

use hubsync::*;

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Deal {
    pub code: uuid::Uuid,
    pub title: String,
    pub price: Decimal,
    pub chance: f64,
    pub seats: u32,
    pub is_signed: bool,
    pub opened: chrono::DateTime<chrono::Utc>,
    pub due: Option<chrono::NaiveDate>,
    pub tags: Vec<String>,
    pub custom: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Deals(pub Mutex<BTreeMap<RowId, Deal>>);

impl Connector for Deals {
    fn fields(&self, _: &Domain) -> Fields {
        Fields::of::<Deal>()
    }

    fn list(&self, _: &Call<'_>, _: Option<&PageToken>) -> Result<Page, AdapterError> {
        Ok(Page::typed(self.0.lock().map_err(|_| AdapterError::retry("poisoned"))?.iter()))
    }

    fn read(&self, _: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let deals = self.0.lock().map_err(|_| AdapterError::retry("poisoned"))?;
        Ok(ids.iter().map(|id| Read::typed(id, deals.get(id))).collect())
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let mut deals = self.0.lock().map_err(|_| AdapterError::retry("poisoned"))?;
        call.write_each(writes, |write| {
            let (id, fields) = match write {
                Write::Create(new) => (RowId::from(new.key.to_string()), &new.fields),
                Write::Update(it) if deals.contains_key(&it.id) => (it.id.clone(), &it.fields),
                Write::Delete(it) if deals.remove(&it.id).is_some() => return Ok(Outcome::done(&it.id)),
                _ => return Ok(Outcome::Gone),
            };
            deals.insert(id.clone(), fields.to_typed()?);
            Ok(Outcome::done(id))
        })
    }
}
