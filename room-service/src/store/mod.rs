//! The room service's tables.

mod items;
mod listings;
mod ownership;
mod rooms;
mod sql;
#[cfg(test)]
mod tests;
mod writer;

use tabwire_ids::ReplicaId;
use tabwire_platform::sql::{Migration, Pool, migrate};

pub use self::{
    items::StoredItems,
    ownership::Owner,
    sql::{Claim, Epoch},
};
use self::{listings::Listings, ownership::Ownership, writer::RoomWriter};

const MIGRATIONS: &[Migration] = &[
    (1, "rooms", include_str!("../../migrations/1_rooms.sql")),
    (10, "generations", include_str!("../../migrations/10_generations.sql")),
];

pub struct Store {
    pub writer: RoomWriter,
    pub listings: Listings,
    pub ownership: Ownership,
}

impl Store {
    pub async fn open(pool: Pool, replica: ReplicaId) -> anyhow::Result<Self> {
        migrate(&pool, "room", MIGRATIONS).await?;
        Ok(Self {
            writer: RoomWriter::start(pool.clone(), replica.clone()),
            listings: Listings { pool: pool.clone() },
            ownership: Ownership { pool, replica },
        })
    }
}
