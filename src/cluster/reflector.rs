//! A copy of some objects that a watch keeps current.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::discovery::Query;
use super::selector::Selector;
use super::watch::{Event, Watch};
use crate::base::failure::Failure;
use crate::base::object::{Id, Key, remove};
use crate::client::Client;

/// How long a watch is trusted without a fresh list: a dead connection is silent too.
const TRUST: Duration = Duration::from_secs(10);
/// The rest before a new list, when the watch has ended or was refused.
const REST: Duration = Duration::from_millis(500);

/// Those of a selector's objects, all of one kind, that a test keeps.
pub struct Reflector<'a> {
    client: &'a Client,
    query: Query,
    keeps: Box<dyn Fn(&Value) -> bool + 'a>,
    objects: RefCell<BTreeMap<Key, Rc<Value>>>,
    version: RefCell<String>,
}

impl<'a> Reflector<'a> {
    /// Lists the objects. They do not change until [`Self::follow`] runs.
    pub async fn list(
        client: &'a Client,
        selector: &Selector,
        keeps: impl Fn(&Value) -> bool + 'a,
    ) -> Result<Self, Failure> {
        let resource = selector.resources(client).await?.pop();
        let resource = resource.ok_or_else(|| Failure::internal("a selector has no kind"))?;
        let (query, keeps) = (selector.query(client, resource), Box::new(keeps));
        let (objects, version) = Default::default();
        let reflector = Self { client, query, keeps, objects, version };
        reflector.relist().await.map(|()| reflector)
    }

    /// The objects as last seen.
    pub fn objects(&self) -> Vec<Rc<Value>> {
        self.objects.borrow().values().cloned().collect()
    }

    /// Keeps the copy current and tells `news` of each change, until a list fails.
    pub async fn follow(&self, news: &Notify) -> Failure {
        loop {
            if timeout(TRUST, self.watch(news)).await.is_ok() {
                sleep(REST).await;
            }
            if let Err(failure) = self.relist().await {
                return failure;
            }
            news.notify_one();
        }
    }

    async fn relist(&self) -> Result<(), Failure> {
        let (objects, version) = self.query.list(self.client, |it| self.entry(it)).await?;
        self.objects.replace(objects.into_iter().collect());
        self.version.replace(version);
        Ok(())
    }

    /// Returns when the watch ends. The list that follows is what reports a fault.
    async fn watch(&self, news: &Notify) -> Option<()> {
        let version = self.version.take();
        let mut watch = Watch::open(self.client, self.query.request(), &version).await.ok()?;
        loop {
            match watch.next().await.ok()? {
                Event::Written(object) => {
                    self.objects.borrow_mut().remove(&Id::of(&object).key());
                    self.objects.borrow_mut().extend(self.entry(object));
                }
                Event::Deleted(object) => {
                    self.objects.borrow_mut().remove(&Id::of(&object).key());
                }
                Event::Refused | Event::End => return None,
            }
            news.notify_one();
        }
    }

    fn entry(&self, mut object: Value) -> Option<(Key, Rc<Value>)> {
        remove(&mut object, "/metadata/managedFields");
        (self.keeps)(&object).then(|| (Id::of(&object).key(), object.into()))
    }
}
