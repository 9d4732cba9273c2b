//! Writing and reading what a room stores.

use sqlx::{
    Any, AnyConnection, Result, Row as _,
    any::{AnyArguments, AnyRow},
    query::Query,
};
use tabwire_platform::sql::number;
use tabwire_proto::link::Visit;

use super::{
    Epoch, Store,
    batch::{Change, Done},
    items::{self, Written},
};
use crate::{key::RoomKey, room::Stored};

/// A statement whose first two parameters are a room's tenant and page id.
pub fn about<'q>(key: &'q RoomKey, sql: &'static str) -> Query<'q, Any, AnyArguments> {
    sqlx::query(sql).bind(&key.tenant).bind(&key.page_id)
}

impl Store {
    /// `before` is from the last commit, if that is known to have been the last to land.
    /// `None` if another replica has taken the room over.
    pub async fn commit(
        &self,
        key: &RoomKey,
        epoch: Epoch,
        generation: u64,
        room: Stored,
        before: Option<Written>,
    ) -> anyhow::Result<Option<Written>> {
        let done = self
            .batches
            .make(key, epoch, Change::Commit { room: Box::new(room), generation, before })
            .await?;
        Ok(if let Done::Written(written) = done { Some(written) } else { None })
    }

    pub async fn delete(&self, key: &RoomKey, epoch: Epoch) -> anyhow::Result<()> {
        self.batches.make(key, epoch, Change::Delete).await.map(drop)
    }
}

pub async fn write(
    connection: &mut AnyConnection,
    owner: &str,
    key: &RoomKey,
    epoch: Epoch,
    generation: u64,
    room: &Stored,
    before: Option<&Written>,
) -> Result<Option<Written>> {
    // Only a room's first owner makes its row.
    let upsert = "INSERT INTO room_rooms (tenant, page_id, owner, epoch, origin, secret_digest, visit_number,
                                          visit_id, title, tool_count, asleep_since, gone_since, page_user,
                                          visited_at, is_claimed, generation)
                  SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16
                  WHERE $4 = 1 OR EXISTS (SELECT 1 FROM room_rooms WHERE tenant = $1 AND page_id = $2)
                  ON CONFLICT (tenant, page_id) DO UPDATE
                  SET visit_number = $7, visit_id = $8, title = $9, tool_count = $10, asleep_since = $11,
                      gone_since = $12, visited_at = $14, is_claimed = $15
                  WHERE room_rooms.owner = $3 AND room_rooms.epoch = $4";
    let written = about(key, upsert)
        .bind(owner)
        .bind(epoch as i64)
        .bind(&room.origin)
        .bind(&room.secret_digest)
        .bind(i64::from(room.visit.number))
        .bind(&room.visit.id)
        .bind(&room.title)
        .bind(i64::from(room.tool_count))
        .bind(room.asleep_since.map(|since| since as i64))
        .bind(room.gone_since.map(|since| since as i64))
        .bind(&room.user_id)
        .bind(room.visited_at as i64)
        .bind(i64::from(room.is_claimed()))
        .bind(generation as i64)
        .execute(&mut *connection)
        .await?;
    if written.rows_affected() == 0 {
        return Ok(None);
    }
    items::write(connection, key, room, before).await.map(Some)
}

pub async fn delete(connection: &mut AnyConnection, key: &RoomKey, epoch: Epoch) -> Result<()> {
    let delete = about(key, "DELETE FROM room_rooms WHERE tenant = $1 AND page_id = $2 AND epoch = $3");
    delete.bind(epoch as i64).execute(connection).await.map(drop)
}

/// `row` is the room's own.
pub async fn load(connection: &mut AnyConnection, key: &RoomKey, row: &AnyRow) -> Result<Stored> {
    let mut room = Stored {
        origin: row.try_get("origin")?,
        user_id: row.try_get("page_user")?,
        visited_at: number(row, "visited_at")?,
        secret_digest: row.try_get("secret_digest")?,
        visit: Visit { number: number(row, "visit_number")? as u32, id: row.try_get("visit_id")? },
        title: row.try_get("title")?,
        tool_count: number(row, "tool_count")? as u32,
        asleep_since: time(row, "asleep_since")?,
        gone_since: time(row, "gone_since")?,
        ..Stored::default()
    };
    items::load(connection, key, &mut room).await?;
    Ok(room)
}

pub fn time(row: &AnyRow, column: &str) -> Result<Option<u64>> {
    row.try_get::<Option<i64>, _>(column).map(|time| time.map(|time| time as u64))
}
