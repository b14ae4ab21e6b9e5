//! Who the server takes us for.

use serde_json::json;

use crate::base::failure::{Failure, Stage};
use crate::base::object::Fields;
use crate::client::diagnosis::credentials;
use crate::client::{Client, Request};

const ANONYMOUS: &str = "system:anonymous";

/// Checks that the server knows the user, and says as whom.
pub async fn authenticated(client: &Client) -> Result<String, Failure> {
    // Discovery is open to every known user and to no stranger.
    let response = client.send(&Request::get("api")).await?;
    if response.code == 403 && named_in(&response.message()) == Some(ANONYMOUS) {
        return Err(
            credentials::rejected(client.target(), time::OffsetDateTime::now_utc()).at(Stage::Auth)
        );
    }
    client.object(&response)?;
    Ok(format!("known as {}", user_name(client).await))
}

/// The user's name, as well as it can be learnt.
pub async fn user_name(client: &Client) -> String {
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let request = Request::post("apis/authentication.k8s.io/v1/selfsubjectreviews", &review);
    let answer = client.send(&request).await.ok();
    let reviewed = answer.as_ref().and_then(|answer| answer.json()).unwrap_or_default();
    // Servers before 1.28 have no such review, but they name the user to whom they refuse it.
    let refusal = answer.map(|answer| answer.message()).unwrap_or_default();
    let stated = Some(reviewed.text("/status/userInfo/username")).filter(|name| !name.is_empty());
    let name = stated.or(named_in(&refusal)).map(String::from);
    name.or_else(|| Some(credentials::own_certificate(client.target())?.subject))
        .unwrap_or_else(|| format!("the user of {}", client.target().source()))
}

/// The name in `... User "alice" cannot ...`.
fn named_in(message: &str) -> Option<&str> {
    message.split_once("User \"")?.1.split_once("\" cannot").map(|(name, _)| name)
}
