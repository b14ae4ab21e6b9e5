//! Two calls of etcd's gRPC API, for a client port that serves nothing else.

use std::time::Duration;

use http::Method;

use crate::base::failure::Failure;
use crate::client::{Client, Request};

/// The fields of `StatusResponse` in etcd's rpc.proto.
const LEADER: u64 = 4;
const ERRORS: u64 = 8;
/// A `RangeRequest` whose field 1 is the key `health`, which etcdctl reads too.
const RANGE: &[u8] = b"\x0a\x06health";

/// What a member says of itself.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub has_leader: bool,
    /// Its alarms, and the lack of a leader.
    pub errors: Vec<String>,
}

/// None if the answer is not etcd's.
pub async fn status(client: &Client, limit: Duration) -> Result<Option<Status>, Failure> {
    let response = client.send(&call("Maintenance", "Status", &[]).probe(limit)).await?;
    Ok(response.body.strip_prefix(&[0]).and_then(|framed| Status::decode(framed.get(4..)?)))
}

/// Makes a linearizable read, which returns only with a quorum. As for etcdctl, any answer will do.
pub async fn read(client: &Client, limit: Duration) -> Result<(), Failure> {
    client.send(&call("KV", "Range", RANGE).probe(limit)).await.map(drop)
}

/// A message travels behind a byte that says it is not compressed, and its length.
fn call(service: &str, method: &str, message: &[u8]) -> Request {
    let framed = [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat();
    Request::new(Method::POST, [format!("etcdserverpb.{service}"), method.to_owned()])
        .body("application/grpc", framed)
}

impl Status {
    /// Its fields are all varints (wire type 0), or bytes behind their length (2).
    fn decode(mut message: &[u8]) -> Option<Self> {
        let mut status = Self::default();
        while !message.is_empty() {
            let (key, number) = (varint(&mut message)?, varint(&mut message)?);
            match (key >> 3, key & 7) {
                (field, 0) => status.has_leader |= field == LEADER && number != 0,
                (field, 2) => {
                    let bytes = message.split_off(..usize::try_from(number).ok()?)?;
                    if field == ERRORS {
                        status.errors.push(String::from_utf8_lossy(bytes).trim().to_owned());
                    }
                }
                _ => return None,
            }
        }
        Some(status)
    }
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    let groups = bytes.split_off(..=last)?.iter().rev();
    Some(groups.fold(0, |number, group| number << 7 | u64::from(group & 0x7f)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_read_whole_or_not_at_all() {
        let message = b"\x12\x033.5\x20\xff\x01\x42\x08NOSPACE ";
        let status = Status { has_leader: true, errors: vec!["NOSPACE".into()] };
        assert_eq!(Status::decode(message), Some(status));
        assert_eq!(Status::decode(&message[..5]), Some(Status::default()));
        for length in [1, 3, 7, 12] {
            assert_eq!(Status::decode(&message[..length]), None, "{length}");
        }
    }
}
