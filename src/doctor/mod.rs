//! Everything that is wrong with a host and its cluster, at once.
