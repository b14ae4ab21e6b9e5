//! How the client proves who it is.

use std::collections::BTreeMap;

use super::file::{Defined, User};
use super::{Options, given};
use crate::base::failure::Failure;
use crate::base::secret::Secret;
use crate::pki::{Identity, Material};

/// Who to act as, instead of the user that the credentials prove.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Impersonation {
    /// The user's name.
    pub user: String,
    /// The user's id.
    pub uid: String,
    /// The user's groups.
    pub groups: Vec<String>,
    /// Further attributes.
    pub extra: BTreeMap<String, Vec<String>>,
}

/// How the client proves who it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Credentials {
    /// For mutual TLS.
    pub identity: Option<Identity>,
    /// A bearer token.
    pub token: Option<Secret>,
    /// Where the token came from, if not from the kubeconfig itself.
    pub token_source: Option<String>,
    /// A user name and password.
    pub basic: Option<(String, Secret)>,
    /// Who to act as.
    pub impersonation: Impersonation,
}

impl Credentials {
    /// Whether there is nothing by which to be known.
    pub fn is_empty(&self) -> bool {
        self.identity.is_none() && self.token.is_none() && self.basic.is_none()
    }

    /// Those in the task's options, or in the variables that filled them.
    pub(super) fn from_options(options: &Options) -> Result<Self, Failure> {
        let Options { environment, client_cert, client_key, token, .. } = options;
        let basic = environment.basic();
        Ok(Self {
            identity: Identity::pair(
                Material::given(environment.source("client_cert"), client_cert)?,
                Material::given(environment.source("client_key"), client_key.expose())?,
            )?,
            token: given(token.expose().trim()).map(Secret::from),
            token_source: Some(environment.source(if basic.is_some() {
                "password"
            } else {
                "token"
            })),
            basic,
            ..Self::default()
        })
    }

    /// Those that a kubeconfig's user holds, or names the files of.
    pub(super) fn stored(stored: &Defined<User>) -> Result<Self, Failure> {
        let user = &stored.entry;
        let (data, path) = (&user.client_certificate_data, &user.client_certificate);
        let identity = match stored.material("client-certificate", data, path)? {
            // kubectl pays no heed to a key without a certificate.
            None => None,
            certificate => Identity::pair(
                certificate,
                stored.material("client-key", user.client_key_data.expose(), &user.client_key)?,
            )?,
        };
        let (token, token_source) = stored_token(stored, identity.is_some())?;
        Ok(Self {
            identity,
            token: given(token.trim_start_matches('\u{feff}').trim()).map(Secret::from),
            token_source,
            basic: given(&user.username).map(|name| (name, user.password.clone())),
            impersonation: Impersonation::default(),
        })
    }
}

impl Impersonation {
    pub(super) fn stored(
        Defined { entry: user, file, .. }: &Defined<User>,
    ) -> Result<Self, Failure> {
        let acting = Self {
            user: user.as_user.clone(),
            uid: user.as_uid.clone(),
            groups: user.as_groups.clone(),
            extra: user.as_user_extra.clone(),
        };
        if acting.user.is_empty() && acting != Self::default() {
            let msg =
                format!("The user in {file} has as-groups, as-uid or as-user-extra, but no as.");
            return Err(Failure::kubeconfig(msg, "Name the user to impersonate in as."));
        }
        Ok(acting)
    }
}

/// A user's token, and where it is from if that is not the plain `token` field.
fn stored_token(
    stored: &Defined<User>,
    has_identity: bool,
) -> Result<(String, Option<String>), Failure> {
    let user = &stored.entry;
    let inline = user.token.expose();
    match stored.material("tokenFile", "", &user.token_file) {
        Ok(Some(file)) if inline.is_empty() || !file.bytes.trim_ascii().is_empty() => {
            return Ok((String::from_utf8_lossy(&file.bytes).into_owned(), Some(file.source)));
        }
        Err(failure) if inline.is_empty() => return Err(failure),
        _ => {}
    }
    let Some(provider) = user.auth_provider.as_ref().filter(|_| inline.is_empty()) else {
        return Ok((inline.to_owned(), None));
    };
    let source = format!("the auth-provider {:?} in {}", provider.name, stored.file);
    let field = if provider.name == "oidc" { "id-token" } else { "access-token" };
    match provider.config.get(field).filter(|token| !token.expose().is_empty()) {
        Some(token) => {
            Ok((token.expose().to_owned(), Some(format!("{source}, which is not refreshed"))))
        }
        None if has_identity => Ok(Default::default()),
        None => Err(Failure::kubeconfig(
            format!(
                "There is no stored {field} for {source}, and Muster does not log in to get one."
            ),
            "Run a kubectl command to store one, or change to the provider's exec plugin.",
        )),
    }
}
