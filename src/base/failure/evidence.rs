//! What was found out about a failure, for code to decide on.

use std::io;
use std::time::Duration;

use super::Failure;
use crate::base::object::Id;
use crate::base::right::Right;

/// A fact that callers act on. Results never show it: what users see is in `details`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Evidence {
    /// Nothing beyond the cause.
    #[default]
    None,
    /// A certificate becomes valid after this long.
    ValidIn(Duration),
    /// The names for which the server's certificate is valid.
    CertificateNames(Vec<String>),
    /// A file on this host could not be read.
    Io(io::ErrorKind),
    /// No answer came in the time that was allowed.
    Silence,
    /// An answer began, and its connection broke before its end.
    CutShort,
    /// The server itself named the readiness checks that fail.
    FailingChecks,
    /// Every API that could have the kind answered, and none has it.
    UnknownKind,
    /// An API is registered and does not answer, so its kinds are not known.
    ApiDown,
    /// This pod may not be evicted yet.
    Held(Box<Id>),
    /// The rights that the user would need.
    Lacks(Vec<Right>),
    /// All the problems, one or more, that [`Failure::gather`] made into this failure.
    Problems(Vec<Failure>),
}
