//! What a scalar means to kubectl: go-yaml v2's dialect of YAML 1.1, then a trip through JSON.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use serde_json::{Number, Value};

/// A scalar whose type is decided.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Scalar {
    Null,
    Bool(bool),
    Int(i64),
    /// Past `i64`. kubectl rounds it as a value and refuses it as a key.
    Huge(u64),
    Float(f64),
    Text(String),
    /// `<<`, which merges where it is a key.
    Merge,
}

/// Decides a scalar's type from its text, whether it is plain, and its tag.
pub(super) type Resolve = fn(String, bool, Option<&str>) -> Result<Scalar, &'static str>;

impl Scalar {
    /// Decides by the tag if there is one, and else by the text unless it was quoted.
    pub fn resolve(text: String, plain: bool, tag: Option<&str>) -> Result<Self, &'static str> {
        let Some(tag) = tag else {
            return Ok(if plain { Self::guess(text) } else { Self::Text(text) });
        };
        match tag.strip_prefix("tag:yaml.org,2002:").unwrap_or("!") {
            "merge" if text == "<<" => Ok(Self::Merge),
            "binary" => binary(&text).ok_or("a !!binary value is not base64"),
            "timestamp" if is_date(&text) => Ok(Self::Text(text)),
            wanted @ ("null" | "bool" | "int" | "float" | "timestamp") => {
                match (wanted, Self::guess(text)) {
                    ("float", Self::Int(whole)) => Ok(Self::Float(whole as f64)),
                    ("null", found @ Self::Null)
                    | ("bool", found @ Self::Bool(_))
                    | ("int", found @ (Self::Int(_) | Self::Huge(_)))
                    | ("float", found @ Self::Float(_)) => Ok(found),
                    _ => Err("a value is not of the type that its tag names"),
                }
            }
            _ => Ok(Self::Text(text)),
        }
    }

    /// As [`Self::resolve`], but booleans and numbers stay the text that was written.
    pub fn as_written(text: String, plain: bool, tag: Option<&str>) -> Result<Self, &'static str> {
        Ok(match Self::resolve(text.clone(), plain, tag)? {
            Self::Bool(_) | Self::Int(_) | Self::Huge(_) | Self::Float(_) => Self::Text(text),
            other => other,
        })
    }

    fn guess(text: String) -> Self {
        match text.as_str() {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
                Self::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off"
            | "OFF" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            "<<" => Self::Merge,
            _ => numeric(&text).unwrap_or(Self::Text(text)),
        }
    }

    /// The scalar as a JSON value.
    pub fn value(&self) -> Result<Value, &'static str> {
        let finite =
            |float| number(float).ok_or("JSON has no .inf or .nan; quote it if it is text");
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => (*truth).into(),
            Self::Int(whole) => (*whole).into(),
            Self::Huge(whole) => finite(*whole as f64)?,
            Self::Float(float) => finite(*float)?,
            Self::Text(text) => text.as_str().into(),
            Self::Merge => "<<".into(),
        })
    }

    /// The scalar as the key of a JSON object.
    pub fn key(&self) -> Result<String, &'static str> {
        match self {
            Self::Null => Err("a key is empty or null; quote it if it is text"),
            Self::Huge(_) => Err("a key is a number past 63 bits; quote it"),
            Self::Bool(truth) => Ok(truth.to_string()),
            Self::Int(whole) => Ok(whole.to_string()),
            Self::Float(float) => Ok(float_key(*float as f32)),
            Self::Text(text) => Ok(text.clone()),
            Self::Merge => Ok("<<".into()),
        }
    }
}

/// Go prints a whole float without a point, so the server sees an integer if the digits fit one.
pub(super) fn number(float: f64) -> Option<Value> {
    let whole = float.to_string().parse::<i64>().ok().map(Number::from);
    whole.or(Number::from_f64(float)).map(Value::Number)
}

fn numeric(text: &str) -> Option<Scalar> {
    match text.as_bytes().first()? {
        b'0'..=b'9' | b'+' | b'-' => {
            let text = text.replace('_', "");
            integer(&text).or_else(|| float(&text))
        }
        // After a leading point, an underscore counts only between two digits.
        b'.' => {
            let digit = |character: char| character.is_ascii_digit();
            let between =
                |(at, _)| text[..at].ends_with(digit) && text[at + 1..].starts_with(digit);
            text.match_indices('_').all(between).then(|| float(&text.replace('_', "")))?
        }
        _ => None,
    }
}

fn integer(text: &str) -> Option<Scalar> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    // go-yaml lets a sign follow `0b`, and no other prefix.
    if digits.starts_with(['+', '-']) {
        return i64::from_str_radix(text.strip_prefix("0b")?, 2).ok().map(Scalar::Int);
    }
    let size = u64::from_str_radix(digits, radix).ok()?;
    let signed = if text.starts_with('-') { -i128::from(size) } else { size.into() };
    i64::try_from(signed).map(Scalar::Int).ok().or((unsigned == text).then_some(Scalar::Huge(size)))
}

/// Rust's syntax for floats is go-yaml's, once `inf`, `nan` and overflow are left as text.
fn float(text: &str) -> Option<Scalar> {
    text.parse().ok().filter(|float: &f64| float.is_finite()).map(Scalar::Float)
}

/// Go's shortest `%g` at single precision, which is how sigs.k8s.io/yaml spells such a key.
fn float_key(float: f32) -> String {
    let scientific = format!("{float:e}");
    let parts = scientific.split_once('e');
    match parts.and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => float.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => scientific.to_lowercase().replace("inf", ".inf").replace("nan", ".nan"),
    }
}

fn binary(text: &str) -> Option<Scalar> {
    let lenient = PAD.with_decode_allow_trailing_bits(true);
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, lenient);
    let bytes = engine.decode(text.replace(['\r', '\n'], "")).ok()?;
    // Go replaces each bad byte, where `from_utf8_lossy` replaces each bad sequence.
    let chunks = bytes.utf8_chunks();
    let text =
        chunks.map(|chunk| chunk.valid().to_owned() + &"\u{fffd}".repeat(chunk.invalid().len()));
    Some(Scalar::Text(text.collect()))
}

fn is_date(text: &str) -> bool {
    let date = text.split(['T', 't', ' ']).next().unwrap_or_default();
    let fields: Option<Vec<u16>> = date.split('-').map(|field| field.parse().ok()).collect();
    date.find('-') == Some(4) && matches!(fields.as_deref(), Some([_, 1..=12, 1..=31]))
}
