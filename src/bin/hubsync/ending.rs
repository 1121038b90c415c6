//! How a subcommand that ran has ended.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    InStep,
    NeedsAttention,
}

impl Ending {
    pub fn attention_if(is_needed: bool) -> Self {
        if is_needed { Self::NeedsAttention } else { Self::InStep }
    }
}
