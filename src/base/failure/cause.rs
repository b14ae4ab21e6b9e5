//! The stable words that playbooks match on: causes and stages.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a task failed. `docs/troubleshooting.md` explains each; a released name never changes.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    // Names
    HostnameInvalid,
    HostnameDuplicate,
    KubeletStaleName,
    NodeJoined,
    // Network
    DnsNotFound,
    DnsSearchShadow,
    TcpRefused,
    TcpTimeout,
    ConnectionClosed,
    ProxyFailed,
    // Server TLS
    TlsStalled,
    TlsNotSpoken,
    TlsUnknownCa,
    TlsStaleCa,
    TlsNameMismatch,
    TlsExpired,
    TlsNotYetValid,
    CertExpiring,
    // Client TLS
    ClientCertMissing,
    ClientCertUntrusted,
    ClientCertExpired,
    ClientKeyMismatch,
    // Access
    Unauthorized,
    Forbidden,
    RbacEscalation,
    // Readiness
    NotReady,
    EtcdUnavailable,
    ApiMissing,
    NamespaceMissing,
    NamespaceTerminating,
    ServiceAccountMissing,
    ObjectMissing,
    ObjectNotReady,
    DrainBlocked,
    WebhookUnavailable,
    // Input
    InvalidArguments,
    InvalidKubeconfig,
    InvalidManifest,
    InvalidInventory,
    ImmutableField,
    FieldConflict,
    TooLarge,
    ReservedKey,
    // Hosts
    HostUnreachable,
    HostUnsupported,
    HostOutOfMemory,
    HostChangeFailed,
    KubeletDown,
    ClockSkew,
    // Muster itself
    NotFinished,
    InternalError,
}

/// A step on the way to a usable cluster, in the order in which they come to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The server's name resolves.
    Dns,
    /// Its port accepts.
    Tcp,
    /// Its certificate is trusted.
    Tls,
    /// It calls itself ready.
    Ready,
    /// It knows the user, who has the rights asked for.
    Auth,
    /// The wanted API groups are served.
    Apis,
    /// The namespace exists and is not being deleted.
    Namespace,
    /// The wanted service accounts exist.
    ServiceAccounts,
    /// The wanted objects are ready.
    Objects,
}

/// Writes a unit variant as results spell it.
fn spell(word: &impl Serialize, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    word.serialize(out)
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        spell(self, out)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        spell(self, out)
    }
}
