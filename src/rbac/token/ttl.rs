//! How long a token lives.

use serde::Deserialize;
use serde_json::Value;
use time::Duration;

const UNITS: [(char, f64); 4] = [('d', 86_400.0), ('h', 3600.0), ('m', 60.0), ('s', 1.0)];
/// The API server's own limit for an account's token.
const MOST_SECONDS: f64 = u32::MAX as f64;

/// The option `ttl`: seconds, or a duration as kubeadm and kubectl take it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Ttl(u32);

impl Ttl {
    /// So many hours.
    pub const fn hours(count: u32) -> Self {
        Self(count * 3600)
    }

    /// Zero for a token that never expires.
    pub fn seconds(self) -> i64 {
        self.0.into()
    }

    /// `None` for a token that never expires.
    pub fn duration(self) -> Option<Duration> {
        (self.0 > 0).then(|| Duration::seconds(self.seconds()))
    }
}

impl TryFrom<Value> for Ttl {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value.as_f64().or_else(|| seconds(value.as_str()?.trim())) {
            // Rounded up, so that a short life does not become an endless one.
            Some(count) if (0.0..=MOST_SECONDS).contains(&count) => Ok(Self(count.ceil() as u32)),
            _ => Err("it must be seconds, or a duration such as 90m or 1h30m, up to 136 years"),
        }
    }
}

fn seconds(text: &str) -> Option<f64> {
    let number = |digits: &str| {
        let is_plain = digits.chars().all(|sign| sign.is_ascii_digit() || sign == '.');
        digits.parse::<f64>().ok().filter(|_| is_plain)
    };
    let term = |term: &str| {
        UNITS.iter().find_map(|(unit, length)| Some(number(term.strip_suffix(*unit)?)? * length))
    };
    let terms = text.split_inclusive(char::is_alphabetic).map(term);
    number(text).or_else(|| terms.reduce(|sum, term| Some(sum? + term?))?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn durations_are_read_as_kubeadm_reads_them() {
        for (given, seconds) in [
            (json!("24h0m0s"), 86_400),
            (json!("1.5h"), 5400),
            (json!("30d"), 2_592_000),
            (json!(" 600 "), 600),
            (json!(600), 600),
            (json!(0.2), 1),
            (json!("0"), 0),
            (json!("0s"), 0),
        ] {
            assert_eq!(Ttl::try_from(given.clone()), Ok(Ttl(seconds)), "{given}");
        }
    }

    #[test]
    fn nothing_else_is_taken_for_a_duration() {
        let texts = ["", "h", "1h30", "-1h", "5ms", "1e3", "inf", "1 h", "99999999h"];
        for given in texts.map(Value::from).into_iter().chain([json!(-1), json!(false)]) {
            assert!(Ttl::try_from(given.clone()).is_err(), "{given}");
        }
    }
}
