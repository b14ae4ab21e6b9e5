//! One full name, put to the name servers.

use std::io;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use hickory_proto::op::{Message, MessageType, OpCode, Query, ResponseCode};
use hickory_proto::rr::{Name, RecordType};
use ring::rand::{SystemRandom, generate};
use tokio::net::UdpSocket;
use tokio::time::timeout;

use super::TIMEOUT;

const PORT: u16 = 53;
/// An answer that takes longer than this, at each look-up, is worth a mention.
const SLOW: Duration = Duration::from_millis(700);

/// What the name servers said about a name.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// Its addresses, of both families. None if it has no record, or no server would say.
    pub addresses: Vec<IpAddr>,
    /// A server that kept the question waiting.
    pub slow_server: Option<IpAddr>,
}

impl Reply {
    pub fn shares_an_address_with(&self, addresses: &[IpAddr]) -> bool {
        self.addresses.iter().any(|address| addresses.contains(address))
    }
}

/// Asks all `servers` at once, and takes the answer that asking them in turn would have got.
pub async fn ask(servers: &[IpAddr], name: &str) -> Reply {
    let mut reply = Reply::default();
    let Ok(mut name) = Name::from_ascii(name) else { return reply };
    name.set_fqdn(true);
    let ask_one = async |&server| {
        let started = Instant::now();
        let of_type = async |kind| timeout(TIMEOUT, exchange(server, &name, kind)).await.ok()?.ok();
        let answers = tokio::join!(of_type(RecordType::A), of_type(RecordType::AAAA));
        (server, started.elapsed(), [answers.0, answers.1])
    };
    let mut outcomes: FuturesOrdered<_> = servers.iter().map(ask_one).collect();
    while let Some((server, took, answers)) = outcomes.next().await {
        if took > SLOW {
            reply.slow_server.get_or_insert(server);
        }
        let mut is_settled = false;
        for answer in answers.into_iter().flatten() {
            let code = answer.metadata.response_code;
            is_settled |= matches!(code, ResponseCode::NoError | ResponseCode::NXDomain);
            reply.addresses.extend(answer.answers.iter().filter_map(|found| found.data.ip_addr()));
        }
        if is_settled {
            break;
        }
    }
    reply
}

/// A number that no cache has seen and no bystander can guess.
pub fn nonce() -> u16 {
    generate(&SystemRandom::new()).map_or(0, |bytes| u16::from_ne_bytes(bytes.expose()))
}

async fn exchange(server: IpAddr, name: &Name, kind: RecordType) -> io::Result<Message> {
    let mut question = Message::new(nonce(), MessageType::Query, OpCode::Query);
    question.metadata.recursion_desired = true;
    question.add_query(Query::query(name.clone(), kind));
    let socket = UdpSocket::bind(if server.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).await?;
    socket.connect((server, PORT)).await?;
    socket.send(&question.to_vec().map_err(io::Error::other)?).await?;
    let mut datagram = vec![0; 4096];
    loop {
        let length = socket.recv(&mut datagram).await?;
        match Message::from_vec(&datagram[..length]) {
            Ok(answer) if answer.metadata.id == question.metadata.id => return Ok(answer),
            _ => {}
        }
    }
}
