//! What a connector keeps for the length of one session.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// A value of each type that has been asked for.
#[derive(Default)]
pub(crate) struct Scratch(Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>);

impl Scratch {
    pub fn get<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut values = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let value = values.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        value.clone().downcast().unwrap_or_default()
    }
}
