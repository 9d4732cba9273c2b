//! Which replica owns which room.

use std::collections::HashMap;

use sqlx::{AnyConnection, Result, Row as _, any::AnyRow};
use tabwire_platform::sql::number;

use super::{
    Epoch, Store,
    batch::{Change, Done},
    rooms::{about, load},
};
use crate::{key::RoomKey, room::Stored};

const ORPHANS_AT_ONCE: i64 = 200;

pub struct Owner {
    pub replica: String,
    pub epoch: Epoch,
    /// Of the room's tenant.
    pub generation: u64,
    pub is_signed_in: bool,
    /// The room's, so that only its own page can move it.
    pub secret_digest: String,
}

impl Store {
    pub async fn owner_of(&self, key: &RoomKey) -> Result<Option<Owner>> {
        let owner = |row: AnyRow| {
            Ok(Owner {
                replica: row.try_get("owner")?,
                epoch: number(&row, "epoch")?,
                generation: number(&row, "generation")?,
                is_signed_in: row.try_get::<Option<String>, _>("replica")?.is_some(),
                secret_digest: row.try_get("secret_digest")?,
            })
        };
        let select = "SELECT owner, epoch, generation, replica, secret_digest FROM room_rooms
                      LEFT JOIN room_replicas ON replica = owner WHERE tenant = $1 AND page_id = $2";
        about(key, select).try_map(owner).fetch_optional(&self.pool).await
    }

    /// Raises the epoch by compare-and-set. `None` if the room has changed hands since `from` was read.
    pub async fn take_over(&self, key: &RoomKey, from: &Owner) -> anyhow::Result<Option<(Epoch, Stored)>> {
        let done =
            self.batches.make(key, from.epoch, Change::TakeOver { from: from.replica.clone() }).await?;
        Ok(if let Done::Loaded(stored) = done { Some((from.epoch + 1, *stored)) } else { None })
    }

    pub async fn own_rooms(&self) -> Result<HashMap<RoomKey, Epoch>> {
        let select =
            sqlx::query("SELECT tenant, page_id, epoch FROM room_rooms WHERE owner = $1").bind(&self.replica);
        let rooms =
            select.try_map(|row| Ok((key(&row)?, number(&row, "epoch")?))).fetch_all(&self.pool).await?;
        Ok(rooms.into_iter().collect())
    }

    /// Some of the rooms whose owner is not signed in.
    pub async fn orphans(&self) -> Result<Vec<RoomKey>> {
        sqlx::query("SELECT tenant, page_id FROM room_rooms WHERE owner NOT IN (SELECT replica FROM room_replicas) LIMIT $1")
            .bind(ORPHANS_AT_ONCE)
            .try_map(|row| key(&row))
            .fetch_all(&self.pool)
            .await
    }

    pub async fn tenants_of(&self, replica: &str) -> Result<Vec<String>> {
        sqlx::query_scalar("SELECT DISTINCT tenant FROM room_rooms WHERE owner = $1")
            .bind(replica)
            .fetch_all(&self.pool)
            .await
    }

    /// The replicas that are signed in, each with a number that rises when rooms are taken from it.
    pub async fn replicas(&self) -> Result<HashMap<String, i64>> {
        let rows = sqlx::query_as("SELECT replica, losses FROM room_replicas").fetch_all(&self.pool).await?;
        Ok(rows.into_iter().collect())
    }

    pub async fn sign_in(&self) -> Result<()> {
        let insert =
            sqlx::query("INSERT INTO room_replicas (replica, losses) VALUES ($1, 0) ON CONFLICT DO NOTHING");
        insert.bind(&self.replica).execute(&self.pool).await.map(drop)
    }

    pub async fn sign_out(&self, replica: &str) -> Result<()> {
        sqlx::query("DELETE FROM room_replicas WHERE replica = $1")
            .bind(replica)
            .execute(&self.pool)
            .await
            .map(drop)
    }
}

pub async fn take(
    connection: &mut AnyConnection,
    owner: &str,
    key: &RoomKey,
    epoch: Epoch,
) -> Result<Option<Stored>> {
    let take = "UPDATE room_rooms SET owner = $3, epoch = epoch + 1
                WHERE tenant = $1 AND page_id = $2 AND epoch = $4 RETURNING *";
    match about(key, take).bind(owner).bind(epoch as i64).fetch_optional(&mut *connection).await? {
        Some(row) => load(connection, key, &row).await.map(Some),
        None => Ok(None),
    }
}

pub async fn tell_of_a_loss(connection: &mut AnyConnection, replica: &str) -> Result<()> {
    let tell = sqlx::query("UPDATE room_replicas SET losses = losses + 1 WHERE replica = $1");
    tell.bind(replica).execute(connection).await.map(drop)
}

fn key(row: &AnyRow) -> Result<RoomKey> {
    Ok(RoomKey { tenant: row.try_get("tenant")?, page_id: row.try_get("page_id")? })
}
