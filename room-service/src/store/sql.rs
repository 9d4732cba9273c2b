//! What the store's queries share.

use sqlx::{
    Any, Result, Row as _,
    any::{AnyArguments, AnyRow},
    query::Query,
};
use tabwire_room_core::RoomKey;

/// Rises by one each time a room changes owner.
pub type Epoch = u64;

/// A replica's right to write a room. It ends when the room's epoch rises.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub key: RoomKey,
    pub epoch: Epoch,
    /// Its tenant's, when the room was opened.
    pub generation: u64,
}

impl Claim {
    pub fn first(key: RoomKey, generation: u64) -> Self {
        Self { key, epoch: 1, generation }
    }
}

/// A statement whose first two parameters are a room's tenant and page id.
pub fn room_query<'q>(key: &'q RoomKey, sql: &'static str) -> Query<'q, Any, AnyArguments> {
    sqlx::query(sql).bind(key.tenant.as_str()).bind(key.page_id.as_str())
}

pub fn optional_time(row: &AnyRow, column: &str) -> Result<Option<u64>> {
    row.try_get::<Option<i64>, _>(column).map(|time| time.map(|time| time as u64))
}
