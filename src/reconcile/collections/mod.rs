//! Collections that follow their accounts' own folders. A [`side`] is one account's part in that. Its listing goes through
//! [`pairing`] and then [`looks`], and [`plan`] says what is then to be done to its folders.

pub mod looks;
pub mod pairing;
pub mod plan;
pub mod side;
