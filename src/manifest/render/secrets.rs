//! Keeps a line's secrets off the program's command line, where any user could read them, and out
//! of its error messages.

use base64::prelude::{BASE64_STANDARD, Engine};
use regex_lite::Regex;
use serde_json::Value;

use super::line::{Flag, Line};
use super::scratch::Scratch;
use crate::base::failure::Failure;
use crate::base::misplaced;
use crate::base::object::Fields;
use crate::base::secret::Secret;

/// What the program is given for `--docker-password`, which has no form that reads a file.
const STAND_IN: &str = "muster-stand-in-for-the-password";
const HIDDEN: &str = "<hidden>";

/// The line's flags as words without secrets, and the registry password that was held back.
pub fn withhold(line: &Line, scratch: &Scratch) -> Result<(Vec<String>, Option<Secret>), Failure> {
    let (mut words, mut password) = (Vec::new(), None);
    for flag in &line.flags {
        words.push(match flag.name.as_str() {
            "from-literal" => literal_as_file(flag, scratch)?,
            "docker-password" if !flag.text().is_empty() => {
                password.clone_from(&flag.value);
                format!("--docker-password={STAND_IN}")
            }
            "from-file" | "from-env-file" | "cert" | "key" | "f" | "filename" => {
                refuse_content(line, flag)?;
                flag.word()
            }
            _ => flag.word(),
        });
    }
    Ok((words, password))
}

/// Fails if a flag that takes paths was given a file's content, which the program would quote.
fn refuse_content(line: &Line, flag: &Flag) -> Result<(), Failure> {
    let text = flag.text();
    let path = match text.split_once('=') {
        Some((key, path)) if flag.name == "from-file" && is_key(key) && path.len() > 1 => path,
        _ => text,
    };
    let is_url = path.starts_with("https://") || path.starts_with("http://");
    if (is_url && matches!(flag.name.as_str(), "f" | "filename"))
        || line.chdir.as_ref().is_some_and(|chdir| chdir.join(path).exists())
    {
        return Ok(());
    }
    let source = format!("{} in cmd", Flag { value: None, ..flag.clone() }.word());
    misplaced::refuse_as_path(&source, path)
}

fn is_key(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

fn literal_as_file(flag: &Flag, scratch: &Scratch) -> Result<String, Failure> {
    let (key, value) = flag.text().split_once('=').filter(|(key, _)| is_key(key)).ok_or_else(|| {
        Failure::arguments("A --from-literal in cmd is not KEY=VALUE with a key of letters, digits, -, _ and dots.")
    })?;
    Ok(format!("--from-file={key}={}", scratch.write(value.as_bytes())?))
}

/// Puts `password` where the stand-in is in a rendered registry Secret, byte for byte as the
/// program would have. Gives the new content, if the stand-in was there.
pub fn restore(secret: &mut Value, password: &Secret) -> Option<String> {
    let encoded = secret.get_mut("data")?.as_object_mut()?.values_mut().next()?;
    let text = String::from_utf8(BASE64_STANDARD.decode(encoded.as_str()?).ok()?).ok()?;
    let config: Value = serde_json::from_str(&text).ok()?;
    // Old programs write `.dockercfg`, which has no `auths` around the registries.
    let entry = config.get("auths").unwrap_or(&config).as_object()?.values().next()?;
    let auth =
        |password: &str| BASE64_STANDARD.encode(format!("{}:{password}", entry.text("/username")));
    let restored = text.contains(STAND_IN).then(|| {
        let text = text.replace(&auth(STAND_IN), &auth(password.expose()));
        text.replace(&format!("\"{STAND_IN}\""), &go_string(password.expose()))
    })?;
    *encoded = BASE64_STANDARD.encode(&restored).into();
    Some(restored)
}

/// A JSON string as Go writes it.
fn go_string(text: &str) -> String {
    let escape = |text: String, special: char| {
        text.replace(special, &format!("\\u{:04x}", u32::from(special)))
    };
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(Value::from(text).to_string(), escape)
}

/// What the program said, less whatever it may have echoed of a file or of a mistyped secret.
pub fn scrub(line: &Line, said: &str) -> String {
    // A document that cannot be decoded is quoted whole, and so is a bad line of an env file.
    let mut patterns = vec![r"\{.*\}", r"map\[.*\]", r"`.*`"];
    if line.subcommand() == "secret" && line.flags.iter().any(|flag| flag.name == "from-env-file") {
        patterns.extend([r#"".*""#, r"\[[0-9 ]+\]"]);
    }
    let mut said = said.to_owned();
    if let Ok(echo) = Regex::new(&patterns.join("|")) {
        said = echo.replace_all(&said, HIDDEN).into_owned();
    }
    if let Ok(login) = Regex::new(r"://\S*@") {
        said = login.replace_all(&said, "://").into_owned();
    }
    if line.subcommand() == "secret" {
        // A value that was not quoted falls apart into stray operands and flags.
        let strays = line.operands.iter().skip(3).chain(&line.tail).map(String::as_str);
        let slips = line.operands.iter().map(String::as_str).filter(|word| word.contains('='));
        let shorts = line.flags.iter().filter(|flag| flag.name.len() == 1).map(Flag::text);
        for word in strays.chain(slips).chain(shorts).filter(|word| word.len() > 2) {
            said = said.replace(word, HIDDEN);
        }
    }
    if line.flags.iter().any(|flag| flag.name == "from-literal") {
        said = said.replace("unknown flag: --from-file", "unknown flag: --from-literal");
    }
    said
}
