//! What OpenShift 3.11 and its `oc` make of objects, as pure functions.

pub mod grant;
pub mod legacy;
pub mod revise;
