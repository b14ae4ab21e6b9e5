//! The events of a watch, one at a time.

use hyper::body::Incoming;
use serde_json::Value;

use crate::base::failure::Failure;
use crate::base::object::Fields;
use crate::client::{Client, MOST_REPLY_BYTES, Request};
use crate::yaml::json;

pub enum Event {
    /// The object was added or modified.
    Written(Value),
    /// The object as it was when it went.
    Deleted(Value),
    /// The user may not watch, or the server no longer has the changes since that version.
    Refused,
    /// The stream has ended.
    End,
}

pub struct Watch<'a> {
    client: &'a Client,
    /// `None` if the server refused.
    body: Option<Incoming>,
    unread: Vec<u8>,
    /// How much of `unread` is known to have no line break.
    searched: usize,
}

impl<'a> Watch<'a> {
    /// Watches the collection of `request` for changes after `version`.
    pub async fn open(
        client: &'a Client,
        request: Request,
        version: &str,
    ) -> Result<Self, Failure> {
        let answer =
            client.open(&request.query("watch", "true").query("resourceVersion", version)).await?;
        let status = answer.status();
        let mut watch =
            Self { client, body: Some(answer.into_body()), unread: Vec::new(), searched: 0 };
        if matches!(status.as_u16(), 403 | 405 | 410) {
            watch.body = None;
        }
        Ok(watch)
    }

    pub async fn next(&mut self) -> Result<Event, Failure> {
        let Some(body) = &mut self.body else { return Ok(Event::Refused) };
        loop {
            if let Some(found) = self.unread[self.searched..].iter().position(|&byte| byte == b'\n')
            {
                let line = self.unread.drain(..=std::mem::take(&mut self.searched) + found);
                return Ok(json::from_slice(line.as_slice()).map_or(Event::End, event));
            }
            self.searched = self.unread.len();
            match self.client.chunk(body).await? {
                Some(chunk) if self.searched < MOST_REPLY_BYTES => self.unread.extend(&chunk),
                _ => return Ok(Event::End),
            }
        }
    }
}

fn event(mut event: Value) -> Event {
    let object = event.get_mut("object").map(Value::take).unwrap_or_default();
    match event.text("/type") {
        "ADDED" | "MODIFIED" => Event::Written(object),
        "DELETED" => Event::Deleted(object),
        "ERROR" if object["code"] == 410 => Event::Refused,
        _ => Event::End,
    }
}
