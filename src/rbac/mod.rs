//! Who the user is, what they may do, and what an administrator would have to grant.

mod grant;
mod permission;
mod review;
mod right;
pub mod token;
mod user;

pub use grant::grant;
pub use permission::Permission;
pub use review::Reviewer;
pub use right::{RBAC_GROUP, Right, describe};
pub use user::{authenticated, user_name};
