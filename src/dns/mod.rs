//! How a name is searched for, and what answers.
