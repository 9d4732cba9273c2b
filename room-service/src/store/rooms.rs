//! The statements that change a room. Each does nothing unless the room is at the claim's epoch.

use sqlx::{AnyConnection, Result, Row as _};
use tabwire_ids::{ReplicaId, UserId, or_empty};
use tabwire_platform::sql::number;
use tabwire_proto::link::Visit;
use tabwire_room_core::{Snapshot, snapshot::Page};

use super::{
    items::{self, StoredItems},
    sql::{Claim, optional_time, room_query},
};

pub async fn write(
    connection: &mut AnyConnection,
    owner: &ReplicaId,
    claim: &Claim,
    room: &Snapshot,
    before: Option<&StoredItems>,
) -> Result<Option<StoredItems>> {
    // Only a room's first owner makes its row. `visited_at` is a counter that orders one user's tabs by their last
    // load. No clock decides it, so a wrong one cannot keep an old tab ahead of a new one.
    let upsert = "
        INSERT INTO room_rooms (tenant, page_id, owner, epoch, origin, secret_digest, visit_number, visit_id, title,
                                tool_count, asleep_since, gone_since, page_user, is_claimed, generation, visited_at)
        SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15,
               CASE WHEN $13 = '' THEN 0 ELSE
                   (SELECT COALESCE(MAX(visited_at), 0) + 1 FROM room_rooms WHERE tenant = $1 AND page_user = $13)
               END
        WHERE $4 = 1 OR EXISTS (SELECT 1 FROM room_rooms WHERE tenant = $1 AND page_id = $2)
        ON CONFLICT (tenant, page_id) DO UPDATE
        SET visit_number = $7, visit_id = $8, title = $9, tool_count = $10, asleep_since = $11, gone_since = $12,
            is_claimed = $14,
            visited_at = CASE WHEN $7 > room_rooms.visit_number THEN excluded.visited_at ELSE room_rooms.visited_at END
        WHERE room_rooms.owner = $3 AND room_rooms.epoch = $4";
    let page = &room.page;
    let written = room_query(&claim.key, upsert)
        .bind(owner.as_str())
        .bind(claim.epoch as i64)
        .bind(&page.origin)
        .bind(&page.secret_digest)
        .bind(i64::from(page.visit.number))
        .bind(&page.visit.id)
        .bind(&page.title)
        .bind(i64::from(page.tool_count))
        .bind(page.asleep_since.map(|since| since as i64))
        .bind(page.gone_since.map(|since| since as i64))
        .bind(or_empty(page.user.as_ref()))
        .bind(i64::from(room.is_claimed()))
        .bind(claim.generation as i64)
        .execute(&mut *connection)
        .await?;
    if written.rows_affected() == 0 {
        return Ok(None);
    }
    items::write(connection, &claim.key, room, before).await.map(Some)
}

pub async fn delete(connection: &mut AnyConnection, claim: &Claim) -> Result<()> {
    let delete =
        room_query(&claim.key, "DELETE FROM room_rooms WHERE tenant = $1 AND page_id = $2 AND epoch = $3");
    delete.bind(claim.epoch as i64).execute(connection).await.map(drop)
}

/// Raises the epoch, which ends `old_claim`, and loads the room.
pub async fn take_over(
    connection: &mut AnyConnection,
    owner: &ReplicaId,
    old_claim: &Claim,
) -> Result<Option<Snapshot>> {
    let update = "UPDATE room_rooms SET owner = $3, epoch = epoch + 1
                  WHERE tenant = $1 AND page_id = $2 AND epoch = $4 RETURNING *";
    let update = room_query(&old_claim.key, update).bind(owner.as_str()).bind(old_claim.epoch as i64);
    let Some(row) = update.fetch_optional(&mut *connection).await? else { return Ok(None) };
    let page = Page {
        origin: row.try_get("origin")?,
        user: UserId::parse(&row.try_get::<String, _>("page_user")?),
        secret_digest: row.try_get("secret_digest")?,
        visit: Visit { number: number(&row, "visit_number")? as u32, id: row.try_get("visit_id")? },
        title: row.try_get("title")?,
        tool_count: number(&row, "tool_count")? as u32,
        asleep_since: optional_time(&row, "asleep_since")?,
        gone_since: optional_time(&row, "gone_since")?,
    };
    let mut room = Snapshot { page, ..Snapshot::default() };
    items::load(connection, &old_claim.key, &mut room).await?;
    Ok(Some(room))
}
