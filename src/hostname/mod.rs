//! A host's own name, and the kubelet that read it.
