//! What a paused task hands to its next slice, by way of the controller.
//!
//! A checkpoint can hold Secrets, and Ansible prints a module's output at `-vvv`. So it is
//! encrypted, with a key that the controller makes for the task and sends only in its requests.

use base64::prelude::{BASE64_STANDARD, Engine};
use miniz_oxide::{deflate, inflate};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::digest::{SHA256, digest};
use ring::rand::{SystemRandom, generate};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::failure::Failure;
use crate::base::secret::Secret;

const FASTEST: u8 = 1;

pub fn seal(state: &impl Serialize, key: &Secret) -> Result<String, Failure> {
    let sealed = || {
        let mut bytes = deflate::compress_to_vec(&serde_json::to_vec(state).ok()?, FASTEST);
        let nonce: [u8; NONCE_LEN] = generate(&SystemRandom::new()).ok()?.expose();
        let unique = Nonce::assume_unique_for_key(nonce);
        cipher(key)?.seal_in_place_append_tag(unique, Aad::empty(), &mut bytes).ok()?;
        bytes.extend(nonce);
        Some(BASE64_STANDARD.encode(bytes))
    };
    sealed().ok_or_else(|| Failure::internal("the task's checkpoint cannot be written"))
}

pub fn open<T: DeserializeOwned>(sealed: &str, key: &Secret) -> Result<T, Failure> {
    let opened = || {
        let mut bytes = BASE64_STANDARD.decode(sealed).ok()?;
        let (body, nonce) = bytes.split_last_chunk_mut()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let packed = cipher(key)?.open_in_place(nonce, Aad::empty(), body).ok()?;
        let json = inflate::decompress_to_vec(packed).ok()?;
        // The objects in it have passed the readers' limit on depth, and lie deeper here.
        let mut reader = serde_json::Deserializer::from_slice(&json);
        reader.disable_recursion_limit();
        T::deserialize(&mut reader).ok()
    };
    opened().ok_or_else(|| Failure::internal("the task's checkpoint cannot be read"))
}

fn cipher(key: &Secret) -> Option<LessSafeKey> {
    let key = digest(&SHA256, key.expose().as_bytes());
    UnboundKey::new(&CHACHA20_POLY1305, key.as_ref()).ok().map(LessSafeKey::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tasks_own_key_opens_a_checkpoint() {
        let [own, other] = ["own", "other"].map(|key| Secret::from(key.to_owned()));
        let sealed = seal(&"hunter2", &own).unwrap();
        assert_eq!(open::<String>(&sealed, &own).unwrap(), "hunter2");
        assert!(open::<String>(&sealed, &other).is_err());
    }
}
