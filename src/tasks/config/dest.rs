//! The half of `kube_config` that runs where the file is.

use serde::Deserialize;
use serde_json::{Value, json};
use time::OffsetDateTime;

use super::{Draft, Held};
use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;
use crate::host::private_file::{Found, PrivateFile};
use crate::host::user::{self, User};
use crate::kubeconfig::export::{Document, certificate, diff};
use crate::rbac::token::{Claims, timestamp};
use crate::tasks::{Context, options};

#[derive(Deserialize)]
struct Args {
    dest: Option<String>,
    owner: Option<String>,
    current: Option<bool>,
}

/// The kubeconfig to write.
pub struct Dest {
    file: PrivateFile,
    /// Its path, for messages.
    path: String,
    /// Whether to make the context current. Unset, it is if no other is.
    current: Option<bool>,
}

impl Dest {
    pub async fn new(args: Value) -> Result<Self, Failure> {
        let Args { dest, owner, current } = options(args)?;
        let dest = dest.as_deref().map_or("~/.kube/config", str::trim);
        if dest.is_empty() {
            return Err(Failure::arguments("dest is empty. Name a file, or leave it out."));
        }
        let owner = match owner {
            Some(name) => Some(User::find("owner", &name).await?),
            None => None,
        };
        let file = PrivateFile::new(&user::expand("dest", dest).await?, owner)?;
        Ok(Self { path: file.path.display().to_string(), file, current })
    }

    /// It also finds a file that cannot be merged into, before the cluster is asked for anything.
    pub fn held(&self) -> Result<Held, Failure> {
        let (_, document) = self.read()?;
        let tokens = document.tokens();
        Ok(tokens.filter_map(|(name, token)| Some((name.to_owned(), Claims::of(token)?))).collect())
    }

    /// Merges `draft` into the file as it is now, and gives the task's result.
    pub fn save(&self, mut draft: Draft, context: &Context) -> Result<Value, Failure> {
        if self.file.shuts_out_its_user() {
            draft.export.warnings.push(format!(
                "{} is root's, so the user whose directory it is in cannot read it. Set owner.",
                self.path
            ));
        }
        let lock = if context.check_mode { None } else { Some(self.file.lock()?) };
        for stale in lock.iter().flat_map(|lock| &lock.stale) {
            draft.export.warnings.push(format!(
                "{} was left behind, and kubectl cannot change the kubeconfig until it is removed.",
                stale.display()
            ));
        }
        let (found, before) = self.read()?;
        let status = found.as_ref().map(|found| &found.status);
        self.keep_token(&mut draft, &before)?;
        let mut export = draft.export;
        let mut after = before.clone();
        let name = export.merge(&mut after, status)?;
        if self.current.unwrap_or(!before.has_current()) {
            after.make_current(&name);
        }

        let access = found.as_ref().and_then(|found| self.file.access_change(found));
        let changed = after != before || access.is_some();
        if changed && !context.check_mode {
            let original = found.as_ref().map_or(&[][..], |found| &found.bytes);
            let content = if after == before { original.to_vec() } else { after.revise(original) };
            self.file.write(&content, found.as_ref())?;
        }
        let mut result = json!({
            "changed": changed,
            "msg": format!("{} has the context {name:?}, for {}", self.path, export.endpoint),
            "dest": self.path,
            "name": name,
            "endpoint": export.endpoint,
            "expires": end(&export.user).map(timestamp),
        });
        if after != before && !export.warnings.is_empty() {
            result["warnings"] = export.warnings.into();
        }
        if changed && context.diff {
            let content = (after != before).then(|| diff(&self.path, &name, &before, &after));
            let access = access.map(|[before, after]| {
                json!({"before_header": self.path, "before": before, "after_header": self.path, "after": after})
            });
            result["diff"] = content.into_iter().chain(access).collect();
        }
        Ok(result)
    }

    fn read(&self) -> Result<(Option<Found>, Document), Failure> {
        let found = self.file.read()?;
        let document = Document::parse(&self.path, found.as_ref().map_or(&[], |it| &it.bytes))?;
        Ok((found, document))
    }

    /// Has an account's context keep its token, if that will do.
    fn keep_token(
        &self,
        Draft { export, standard }: &mut Draft,
        file: &Document,
    ) -> Result<(), Failure> {
        let Some(standard) = standard else { return Ok(()) };
        let will_do = |(context, token): &(&str, &str)| {
            export.may_be_called(context)
                && Claims::of(token).is_some_and(|claims| standard.is_met_by(&claims))
        };
        match file.tokens().find(will_do) {
            Some((_, token)) => export.user = json!({"token": token}),
            None if export.user["token"].is_null() => {
                let msg = format!("{} lost its token while the task ran.", self.path);
                let fix = "Run the task again, when nothing else is writing that file.";
                return Err(Failure::new(Cause::HostChangeFailed, msg, fix));
            }
            None => {}
        }
        Ok(())
    }
}

/// When the credentials of a kubeconfig's `user` end, if they say.
fn end(user: &Value) -> Option<OffsetDateTime> {
    certificate(user).map(|own| own.not_after).or_else(|| Claims::of(user.text("/token"))?.end())
}
