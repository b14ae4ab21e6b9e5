//! PEM as it arrives: from Windows, from a YAML block, or from several files joined.

/// `bytes` without byte order marks or indentation, and with real line breaks for `\n`.
pub fn tidy(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace('\u{feff}', "").replace("\\n", "\n");
    // `cat` of a file that lacks its last line break runs two armour lines together.
    let text = text.replace("----------BEGIN", "-----\n-----BEGIN");
    text.split(['\r', '\n']).flat_map(|line| [line.trim(), "\n"]).collect()
}

/// Whether `bytes` starts as a DER certificate, key or PKCS#12 bundle does.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.first() == Some(&0x30) && std::str::from_utf8(bytes).is_err()
}

#[cfg(test)]
mod tests {
    #[test]
    fn marks_indentation_and_joins_are_undone() {
        let saved = "\u{feff}  -----END A----------BEGIN B-----\r  AAAA\\n";
        assert_eq!(super::tidy(saved.as_bytes()), "-----END A-----\n-----BEGIN B-----\nAAAA\n\n");
    }
}
