//! Asking a proxy for a connection to the server.

use http::StatusCode;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_socks::tcp::Socks5Stream;

use super::Proxy;
use crate::base::failure::Failure;
use crate::client::headers;
use crate::client::stream::Wire;
use crate::kubeconfig::Target;

/// The most that a proxy's answer to CONNECT may hold.
const MOST_HEAD_BYTES: usize = 16 << 10;
const CHECK_LOGIN: &str = "Give the right user and password in the proxy's URL.";
const CHECK_PROXY: &str = "Check the proxy's scheme and port, and read its log.";
/// The fix when the proxy works and the server behind it may not.
pub const CHECK_SERVER: &str = "Check that the server is running and that the proxy can reach it.";

impl Proxy {
    /// Whether requests to `target` go to the proxy itself, with no tunnel.
    pub(in crate::client) fn forwards(&self, target: &Target) -> bool {
        target.server.scheme() == "http" && !self.is_socks()
    }

    /// The value of `Proxy-Authorization`.
    pub(in crate::client) fn authorization(&self) -> Option<String> {
        self.login.as_ref().map(headers::basic)
    }

    /// Turns `wire`, a connection to this proxy, into one that leads to `target`.
    pub(in crate::client) async fn tunnel(
        &self,
        wire: Wire,
        target: &Target,
    ) -> Result<Wire, Failure> {
        if self.is_socks() {
            self.socks(wire, target).await
        } else if self.forwards(target) {
            Ok(wire)
        } else {
            self.connect(wire, target).await
        }
    }

    /// This proxy answered `status` instead of passing a request on.
    pub(in crate::client) fn refusal(&self, target: &Target, status: StatusCode) -> Failure {
        let failure = |cure| self.failure(target, &format!("answered {status}"), cure);
        match status.as_u16() {
            401 | 407 => failure(CHECK_LOGIN).retry_briefly(),
            408 | 429 | 500 | 502.. => failure(CHECK_SERVER).retry_until_deadline(),
            _ => failure("Have the proxy allow connections to that host and port.").retry_briefly(),
        }
    }

    fn is_socks(&self) -> bool {
        self.url.scheme().starts_with("socks")
    }

    async fn connect(&self, mut wire: Wire, target: &Target) -> Result<Wire, Failure> {
        let place = format!("{}:{}", target.server.host_str().unwrap_or_default(), target.port());
        let login = self.authorization().map(|login| format!("Proxy-Authorization: {login}\r\n"));
        let request = format!(
            "CONNECT {place} HTTP/1.1\r\nHost: {place}\r\n{}\r\n",
            login.unwrap_or_default()
        );
        let closed =
            |_| self.failure(target, "closed the connection", CHECK_PROXY).retry_until_deadline();
        wire.write_all(request.as_bytes()).await.map_err(closed)?;
        wire.flush().await.map_err(closed)?;
        // One byte at a time, because what follows the head belongs to the server.
        let mut head = Vec::new();
        while !(head.ends_with(b"\n\r\n") || head.ends_with(b"\n\n"))
            && head.len() < MOST_HEAD_BYTES
            && b"HTTP/".starts_with(&head[..head.len().min(5)])
        {
            head.push(wire.read_u8().await.map_err(closed)?);
        }
        let code =
            head.split(u8::is_ascii_whitespace).nth(1).filter(|_| head.len() < MOST_HEAD_BYTES);
        match code.and_then(|code| StatusCode::from_bytes(code).ok()) {
            Some(status) if status.is_success() => Ok(wire),
            Some(status) => Err(self.refusal(target, status)),
            None => {
                Err(self.failure(target, "does not answer in HTTP", CHECK_PROXY).retry_briefly())
            }
        }
    }

    async fn socks(&self, wire: Wire, target: &Target) -> Result<Wire, Failure> {
        use tokio_socks::Error::*;
        let place = (target.host(), target.port());
        let connected = match &self.login {
            Some((user, password)) => {
                let password = password.expose();
                Socks5Stream::connect_with_password_and_socket(wire, place, user, password).await
            }
            None => Socks5Stream::connect_with_socket(wire, place).await,
        };
        connected.map(Socks5Stream::into_inner).map_err(|error| {
            let failure = |cure| self.failure(target, &format!("failed: {error}"), cure);
            match error {
                NoAcceptableAuthMethods
                | PasswordAuthFailure(_)
                | AuthorizationRequired
                | InvalidAuthValues(_) => failure(CHECK_LOGIN).retry_briefly(),
                Io(_)
                | GeneralSocksServerFailure
                | NetworkUnreachable
                | HostUnreachable
                | ConnectionRefused
                | TtlExpired => failure(CHECK_SERVER).retry_until_deadline(),
                _ => failure(CHECK_PROXY).retry_briefly(),
            }
        })
    }
}
