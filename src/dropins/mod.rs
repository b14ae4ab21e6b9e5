//! Stand-ins for installers' own modules: their options in, and their results out.

pub mod kubespray;
pub mod openshift;
