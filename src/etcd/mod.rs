//! Whether etcd can be reached and has a quorum.
