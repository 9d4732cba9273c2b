//! The room service's tables.

mod items;
mod listings;
mod migrations;
mod ownership;
mod rooms;
mod sql;
#[cfg(test)]
mod tests;
mod writer;

use tabwire_ids::ReplicaId;
use tabwire_platform::sql::{Pool, migrate};

pub use self::{
    items::StoredItems,
    ownership::Owner,
    sql::{Claim, Epoch},
};
use self::{listings::Listings, migrations::MIGRATIONS, ownership::Ownership, writer::RoomWriter};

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
            listings: Listings::new(pool.clone()),
            ownership: Ownership::new(pool, replica),
        })
    }
}
