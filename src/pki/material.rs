//! Certificates, keys and tokens, wherever they were given.

use std::fmt;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::base::failure::{Cause, Evidence, Failure};
use crate::base::misplaced::Form;
use crate::base::paths;

/// The most that a kubeconfig, or a file that it names, may hold.
const MOST_BYTES: u64 = 16 << 20;

/// The content of a file or field, with a name for it that is safe to print.
#[derive(Clone, PartialEq, Eq)]
pub struct Material {
    /// A path, an option, or a field of a kubeconfig.
    pub source: String,
    /// The content, which may be secret.
    pub bytes: Vec<u8>,
}

impl Material {
    /// The content of the file at `path`.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let source = path.display().to_string();
        if path.metadata().is_ok_and(|file| file.file_type().is_fifo()) {
            let msg = format!("{source} is a pipe, which cannot be read again at each try.");
            return Err(Failure::kubeconfig(
                msg,
                "Save its content to a file, or give the content itself.",
            ));
        }
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
        if let Err(error) = read {
            let fix = match error.kind() {
                ErrorKind::PermissionDenied => {
                    "Run the task with become: true, or use a copy that this user may read."
                }
                _ => "Correct the path. It is read on the host that runs the task.",
            };
            let failure = Failure::kubeconfig(format!("{source} cannot be read: {error}."), fix);
            return Err(failure.because(Evidence::Io(error.kind())));
        }
        if bytes.len() as u64 > MOST_BYTES {
            let msg = format!("{source} is over the limit of {} MiB.", MOST_BYTES >> 20);
            return Err(Failure::new(Cause::TooLarge, msg, "Check that this is the right file."));
        }
        Ok(Self { source, bytes })
    }

    /// The value of the option `name`, which is PEM, a path, or empty.
    pub fn from_option(name: &str, value: &str) -> Result<Option<Self>, Failure> {
        Self::given(format!("the {name} option"), value)
    }

    /// A `value` that is PEM, PEM in base64, a path, or empty. Messages call it `source`.
    pub fn given(source: String, value: &str) -> Result<Option<Self>, Failure> {
        if value.is_empty() {
            return Ok(None);
        } else if value.contains("-----BEGIN") {
            return Ok(Some(Self { source, bytes: value.into() }));
        }
        let value = value.trim_end_matches('\n');
        let path = paths::expand(value);
        let msg = match Form::in_path(value) {
            Some(Form::Base64) => return Self::decode(source, value).map(Some),
            Some(Form::Pem) => format!("The value of {source} is PEM with a damaged first line."),
            Some(form) => form.instead_of("PEM or a path", &source),
            // A lone word is more likely the key's passphrase than its file.
            None if !value.contains(['/', '.']) && !path.exists() => {
                format!("The value of {source} is neither PEM nor the path of a file.")
            }
            None => return Self::read(&path).map(Some),
        };
        let fix = "Give the path of a file on the host that runs the task, or the whole PEM text \
                   from its -----BEGIN line on.";
        Err(Failure::kubeconfig(msg, fix))
    }

    /// Its PEM as other programs take it, however it was pasted or saved.
    pub fn as_pem(&self) -> String {
        let text = super::pem::tidy(&self.bytes);
        text.lines().filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
    }

    /// The content of a field that holds base64.
    pub fn decode(source: String, base64: &str) -> Result<Self, Failure> {
        match BASE64_STANDARD.decode(base64.split_whitespace().collect::<String>()) {
            Ok(bytes) => Ok(Self { source, bytes }),
            Err(_) => Err(Failure::kubeconfig(
                format!("The value of {source} is not base64."),
                "Copy it again, whole, from where it was made.",
            )),
        }
    }
}

impl fmt::Debug for Material {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.source)
    }
}
