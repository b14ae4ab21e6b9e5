//! Reads that set out beside the readiness probe, which spares a distant server's round trips.

use std::cell::RefCell;
use std::time::Duration;

use futures_util::future::join_all;
use http::Method;

use super::{Client, Request, Response};

/// A read that takes longer is given up, and made in the usual way when it is needed.
const LIMIT: Duration = Duration::from_secs(1);

/// Answers that nobody has asked for yet.
#[derive(Default)]
pub struct ReadAhead(RefCell<Vec<(Request, Response)>>);

impl ReadAhead {
    /// The answer to `request`, which is given once. After a write none is current.
    pub fn take(&self, request: &Request) -> Option<Response> {
        let mut answers = self.0.borrow_mut();
        if request.method != Method::GET {
            answers.clear();
        }
        let place = answers.iter().position(|(read, _)| read.asks_the_same(request))?;
        Some(answers.swap_remove(place).1)
    }
}

impl Client {
    /// Sends `reads` at once, if the connection takes many, and keeps the answers for [`Self::send`].
    pub async fn read_ahead(&self, reads: Vec<Request>) {
        if reads.is_empty()
            || !self.pool.connection(&self.route).await.is_ok_and(|it| it.is_multiplexed())
        {
            return;
        }
        let read = async |request: Request| {
            let response = self.send(&request.clone().within(LIMIT).unrepeatable()).await.ok()?;
            // The server may not have been ready yet, and then a 404 says nothing.
            (response.is_success() || response.code == 403).then_some((request, response))
        };
        let answers = join_all(reads.into_iter().map(read)).await;
        self.read_ahead.0.replace(answers.into_iter().flatten().collect());
    }

    /// Drops what was read ahead and has not been used.
    pub fn forget_read_ahead(&self) {
        self.read_ahead.0.take();
    }
}
