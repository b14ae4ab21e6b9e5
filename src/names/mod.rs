//! DNS-1123 Node names.
