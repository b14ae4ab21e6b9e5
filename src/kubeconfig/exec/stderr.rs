//! What a message may quote of a plugin's standard error.

use std::cmp::Reverse;

use super::Settings;
use crate::base::process::Output;
use crate::base::redact::{self, HIDDEN};

/// How much of the end is quoted.
const QUOTED_CHARACTERS: usize = 600;

/// The end of the standard error on one line, without anything that may be a secret.
pub fn quotable(settings: &Settings, output: &Output) -> String {
    let mut text = String::from_utf8_lossy(&output.stderr).into_owned();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let printed = stdout.split(['"', ' ', '\n']).filter(|word| word.len() >= 12).take(100);
    let mut secrets = Vec::from_iter(given(settings).chain(printed));
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    for secret in secrets.into_iter().filter(|secret| secret.len() >= 4) {
        text = text.replace(secret, HIDDEN);
    }
    let text = redact::one_line(&text);
    text.chars().skip(text.chars().count().saturating_sub(QUOTED_CHARACTERS)).collect()
}

/// The values of the plugin's variables and flags. Words such as get-token are neither.
fn given(settings: &Settings) -> impl Iterator<Item = &str> {
    let variables = settings.env.iter().map(|set| set.value.expose());
    let arguments = settings.args.iter().map(|argument| argument.expose());
    let pairs = arguments.clone().zip(arguments.clone().skip(1));
    let flagged = pairs.filter(|(flag, _)| flag.starts_with('-')).map(|(_, value)| value);
    let joined = arguments.filter_map(|argument| Some(argument.split_once('=')?.1));
    variables.chain(flagged).chain(joined)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quoted(said: &str) -> String {
        let output = Output { outcome: Ok(()), stdout: Vec::new(), stderr: said.into() };
        quotable(&Settings::default(), &output)
    }

    #[test]
    fn a_secret_is_hidden_however_it_is_labelled() {
        for said in [
            "password: s3cret",
            "Password:\tcorrect horse s3cret",
            "passphrase = 'a s3cret'",
            "DB_PASSWD=s3cret",
            r#"{"client_secret":"a \" s3cret","user":"ann"}"#,
            r#"body: "{\"password\":\"s3cret\"}""#,
            "password:\n  s3cret",
            "SecretAccessKey: s3cret",
            "refresh-token: s3cret",
            "api_key = \"a s3cret\"",
            "GET https://ann:s3cret@idp/login",
            "GET https://ann:a/b@s3cret@idp/login",
            "GET https://s3cret@idp",
            "GET https://idp/?access_token=s3cret&x=1",
            "Authorization: Negotiate s3cret",
            "sent Basic s3cret",
            "+ curl -u ann:s3cret idp",
            "<Password>a s3cret</Password>",
            "\x1b[1mpassword\x1b[0m: s3cret",
            "dial ann:s3cret@tcp(db)",
            "+ login --password s3cret",
            "got eyJhbGciOiJub25lIn0.s3cret.x",
            "s3cret.0123456789abcdef is unknown",
            "----BEGIN EC PRIVATE KEY----\ns3cret\n----END EC PRIVATE KEY----",
        ] {
            let quoted = quoted(&format!("login failed\n{said}\ntry again"));
            assert!(!quoted.contains("s3cret"), "{quoted}");
            assert!(
                quoted.starts_with("login failed") && quoted.ends_with("try again"),
                "{quoted}"
            );
        }
    }

    #[test]
    fn ordinary_words_are_kept() {
        let said = "The token has expired. Run aws sso login, or see https://idp.example.org/help";
        assert_eq!(quoted(said), said);
    }
}
