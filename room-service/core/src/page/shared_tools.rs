//! A list of tools with its compiled schemas. The tabs of one site offer the same list, so they share one.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock, Weak},
};

use parking_lot::Mutex;
use prost::Message as _;
use tabwire_crypto::digest;
use tabwire_proto::link::ToolList;

use super::schema::Schema;

/// By the digest of the list.
static IN_USE: Mutex<BTreeMap<[u8; 32], Weak<SharedTools>>> = Mutex::new(BTreeMap::new());

/// A schema, and what its author should be told about it.
type Compiled = (Schema, Option<String>);

pub struct SharedTools {
    pub list: ToolList,
    /// Compiled at the first call, since most tools are never called.
    schemas: Vec<OnceLock<Box<Compiled>>>,
    digest: [u8; 32],
}

impl SharedTools {
    pub fn of(list: ToolList) -> Arc<Self> {
        let digest = digest([list.encode_to_vec()]);
        let mut in_use = IN_USE.lock();
        in_use.get(&digest).and_then(Weak::upgrade).unwrap_or_else(|| {
            let schemas = list.tools.iter().map(|_| OnceLock::new()).collect();
            let shared = Arc::new(Self { list, schemas, digest });
            in_use.insert(digest, Arc::downgrade(&shared));
            shared
        })
    }

    pub fn schema(&self, index: usize) -> &Compiled {
        self.schemas[index].get_or_init(|| Box::new(Schema::compile(&self.list.tools[index].input_schema)))
    }
}

impl Drop for SharedTools {
    fn drop(&mut self) {
        // A new one may have replaced it since the last room dropped it.
        let mut in_use = IN_USE.lock();
        if in_use.get(&self.digest).is_some_and(|known| known.strong_count() == 0) {
            in_use.remove(&self.digest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_lists_are_one_for_as_long_as_a_room_has_it() {
        let shared = |omitted| SharedTools::of(ToolList { omitted, ..ToolList::default() });
        let first = shared(7_001);
        let second = shared(7_001);
        assert!(Arc::ptr_eq(&first, &second) && !Arc::ptr_eq(&first, &shared(7_002)));

        let digest = first.digest;
        drop(first);
        assert!(IN_USE.lock().contains_key(&digest));
        drop(second);
        assert!(!IN_USE.lock().contains_key(&digest));
    }
}
