//! Catches the alert with which a server turns a client certificate down.
//!
//! Under TLS 1.3 it comes after the handshake has ended well. HTTP/2 reduces it to text, and a
//! write that meets the closed socket first fails with the alert still unread.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use rustls::AlertDescription;
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, ReadBuf};

use super::stream::Wire;
use crate::client::diagnosis::network;
use tokio_rustls::client::TlsStream;

/// The alert that ended a route's latest connection, if one did.
#[derive(Clone, Default)]
pub struct LastAlert(Arc<Mutex<Option<AlertDescription>>>);

impl LastAlert {
    pub fn get(&self) -> Option<AlertDescription> {
        *self.0.lock().ok()?
    }

    /// Starts afresh, on a new connection.
    pub fn watch(&self, io: TlsStream<Wire>) -> Watched {
        self.set(None);
        Watched { io, last: self.clone() }
    }

    fn note(&self, error: &io::Error) {
        if let Some(rustls::Error::AlertReceived(alert)) = network::tls_error(error) {
            self.set(Some(*alert));
        }
    }

    fn set(&self, alert: Option<AlertDescription>) {
        if let Ok(mut last) = self.0.lock() {
            *last = alert;
        }
    }
}

/// A TLS connection whose alert is noted.
pub struct Watched {
    io: TlsStream<Wire>,
    last: LastAlert,
}

impl Watched {
    fn after_write<R>(
        &mut self,
        context: &mut Context<'_>,
        written: Poll<io::Result<R>>,
    ) -> Poll<io::Result<R>> {
        // The socket is dead, so the wait is short, and a write that is tried again fails again.
        if matches!(written, Poll::Ready(Err(_)))
            && let Err(error) = ready!(Pin::new(&mut self.io).poll_fill_buf(context))
        {
            self.last.note(&error);
        }
        written
    }
}

impl AsyncRead for Watched {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.io).poll_read(context, buffer);
        if let Poll::Ready(Err(error)) = &read {
            self.last.note(error);
        }
        read
    }
}

impl AsyncWrite for Watched {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.io).poll_write(context, bytes);
        self.after_write(context, written)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = Pin::new(&mut self.io).poll_flush(context);
        self.after_write(context, flushed)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
