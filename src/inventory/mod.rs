//! Inventories from cluster descriptions.
