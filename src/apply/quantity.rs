//! Kubernetes's quantities, such as `0.5`, `500m` and `1Gi`, as far as comparing them needs.

use serde_json::Value;

const DECIMAL: [&str; 7] = ["m", "", "k", "M", "G", "T", "P"];
const BINARY: [&str; 5] = ["Ki", "Mi", "Gi", "Ti", "Pi"];

/// Two that are equal are stored in the same words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantity {
    thousandths: u128,
    /// The server keeps to the family of suffixes that it was given.
    is_binary: bool,
}

impl Quantity {
    /// `None` also for what the server would round, and for signs and exponents.
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Self::parse(text),
            Value::Number(number) => Self::parse(&number.to_string()),
            _ => None,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let suffix = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = text.strip_suffix(suffix)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let power =
            |suffixes: &[&str]| (0..).zip(suffixes).find(|(_, own)| **own == suffix).map(|it| it.0);
        let (unit, is_binary) = match power(&BINARY) {
            Some(power) => (1000 * 1024_u128.pow(power + 1), true),
            None => (1000_u128.pow(power(&DECIMAL)?), false),
        };
        let scaled = [whole, fraction].concat().parse::<u128>().ok()?.checked_mul(unit)?;
        let divisor = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
        scaled.is_multiple_of(divisor).then(|| Self { thousandths: scaled / divisor, is_binary })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_equal_by_amount_and_family() {
        let same = [("0.5", "500m"), (".1", "100m"), ("1000m", "1"), ("1.5Gi", "1536Mi")];
        for (one, other) in same {
            assert_eq!(Quantity::parse(one).unwrap(), Quantity::parse(other).unwrap());
        }
        for (one, other) in [("1Ki", "1024"), ("1G", "1Gi"), ("1m", "1M"), ("0.5", "5")] {
            assert_ne!(Quantity::parse(one).unwrap(), Quantity::parse(other).unwrap());
        }
        for text in ["", ".", "Gi", "1.2.3", "0.0001", "1e3", "-1", "1 Gi", &"9".repeat(38)] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }
}
