//! A binding's own limits for the guard.

use serde::Deserialize;

use super::Settings;

macro_rules! guard {
    ($($field:ident: $kind:ty,)*) => {
        /// Limits for one [binding](super::Binding::guard), in place of those of the same names in [`Settings`].
        ///
        /// ```
        /// use hubsync::{Binding, config::Guard};
        ///
        /// // This table is purged every night, so only a loss of half of it is an accident.
        /// let binding = Binding::new("crm", "contacts").guard(Guard::new().hold_bulk_over(100));
        /// ```
        #[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Guard {
            $($field: Option<$kind>,)*
            #[serde(deserialize_with = "some_span")]
            hold_window: Option<std::time::Duration>,
        }

        impl Guard {
            guard!(@builders $($field: $kind,)* hold_window: std::time::Duration,);

            /// `settings`, with these limits in place of its own.
            pub(crate) fn over(&self, settings: &Settings) -> Settings {
                Settings {
                    $($field: self.$field.unwrap_or(settings.$field),)*
                    hold_window: self.hold_window.unwrap_or(settings.hold_window),
                    ..settings.clone()
                }
            }
        }
    };
    (@builders $($field:ident: $kind:ty,)*) => {$(
        #[doc = concat!("Replaces [`", stringify!($field), "`](Settings#structfield.", stringify!($field), ").")]
        #[must_use]
        pub fn $field(self, $field: $kind) -> Self {
            Self { $field: Some($field), ..self }
        }
    )*};
}

guard! {
    hold_deletes_over: u64,
    hold_emptied_from: u64,
    hold_share_from: u64,
    hold_share_over: u64,
    hold_bulk_from: u64,
    hold_bulk_over: u64,
    hold_clears: bool,
    hold_shuffle_from: u64,
    hold_rollback_from: u64,
}

impl Guard {
    /// No limits of its own.
    pub fn new() -> Self {
        Self::default()
    }
}

fn some_span<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<std::time::Duration>, D::Error> {
    super::span::deserialize(deserializer).map(Some)
}
