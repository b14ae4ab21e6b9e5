//! What every other module builds on.

pub mod failure;
pub mod journal;
pub mod misplaced;
pub mod object;
pub mod packed;
pub mod paths;
pub mod process;
pub mod redact;
pub mod retry;
pub mod right;
pub mod secret;
pub mod words;
