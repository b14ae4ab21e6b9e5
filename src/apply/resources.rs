//! A task's objects as they are on the server.

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::ChangeSet;
use crate::base::failure::Failure;
use crate::base::secret;
use crate::client::{CONCURRENCY, Client};
use crate::cluster::discovery::{self, Query};

impl ChangeSet {
    /// Those of its objects that exist and are to stay, in its order, without their secrets.
    pub async fn resources(&self, client: &Client) -> Result<Vec<Value>, Failure> {
        let (ids, mut served) = (self.staying(), HashMap::new());
        for id in &ids {
            if !served.contains_key(&id.api_version) {
                let resources = discovery::resources(client, &id.api_version).await?;
                served.insert(id.api_version.clone(), resources.unwrap_or_default());
            }
        }
        let queries = ids.iter().filter_map(|id| {
            let resource = served[&id.api_version].iter().find(|it| it.kind == id.kind)?;
            Some((Query::new(resource.clone(), id.namespace.as_deref()), &id.name))
        });
        let reads = stream::iter(queries).map(async |(query, name)| query.get(client, name).await);
        let found: Vec<_> = reads.buffered(CONCURRENCY).try_collect().await?;
        let mut objects = Vec::from_iter(found.into_iter().flatten());
        objects.iter_mut().for_each(secret::conceal);
        Ok(objects)
    }
}
