//! What any replica can say of rooms, as their owners last stored them.

use sqlx::{Result, Row as _, any::AnyRow};
use tabwire_ids::{PageId, TenantId, UserId};
use tabwire_platform::sql::{Pool, number};
use tabwire_proto::room::{ListRoomsReply, Page, list_rooms_reply};
use tabwire_room_core::{
    RoomKey,
    snapshot::{Invite, Seat},
};
use tabwire_rules::Millis;

use super::{
    items::{INVITE, SEAT, body},
    sql::{self, room_query},
};

const ROOMS_AT_ONCE: usize = 100;

/// A page as one user sees it.
pub struct Listed {
    pub page: Page,
    /// `None` for a tab that has not allowed them yet.
    pub seat: Option<Seat>,
    /// `None` while it is awake.
    pub away_since: Option<Millis>,
}

pub struct Listings {
    pub(super) pool: Pool,
}

impl Listings {
    /// Those on which the user has a seat, and the awake ones that are offered to them. By id.
    pub async fn pages_of(&self, tenant: &TenantId, user: &UserId) -> Result<Vec<Listed>> {
        let select = sqlx::query(
            "SELECT room_rooms.*, body FROM room_rooms
             JOIN (SELECT page_id AS listed_id FROM room_items WHERE tenant = $1 AND kind = $2 AND id = $3
                   UNION SELECT page_id FROM room_rooms WHERE tenant = $1 AND page_user = $3 AND is_unlisted = 0
                   AND asleep_since IS NULL AND gone_since IS NULL) AS listed
                 ON room_rooms.tenant = $1 AND room_rooms.page_id = listed_id
             LEFT JOIN room_items
                 ON room_items.tenant = $1 AND room_items.page_id = listed_id AND kind = $2 AND id = $3
             ORDER BY listed_id",
        );
        let listed = |row| {
            let stored = sql::page(&row)?;
            let seat = seat(&row)?;
            let away_since = stored.asleep_since.or(stored.gone_since);
            let page = stored.into_listed(row.try_get("page_id")?, Some(user), seat.as_ref());
            Ok(Listed { page, seat, away_since })
        };
        let select = select.bind(tenant.as_str()).bind(SEAT).bind(user.as_str());
        select.try_map(listed).fetch_all(&self.pool).await
    }

    /// A page that has seen another's link could list its digest too, so the first to have it keeps it.
    pub async fn invite(&self, tenant: &TenantId, digest: &str) -> Result<Option<(Page, Invite)>> {
        let select = sqlx::query(
            "SELECT * FROM room_items JOIN room_rooms USING (tenant, page_id)
             WHERE tenant = $1 AND kind = $2 AND id = $3 ORDER BY position LIMIT 1",
        );
        let select = select.bind(tenant.as_str()).bind(INVITE).bind(digest);
        select.try_map(|row| Ok((page(&row)?, body(&row)?))).fetch_optional(&self.pool).await
    }

    /// The open tab that loaded last, of those whose token names the user.
    pub async fn own_page(&self, tenant: &TenantId, user: &UserId) -> Result<Option<PageId>> {
        let select = sqlx::query_scalar(
            "SELECT page_id FROM room_rooms WHERE tenant = $1 AND page_user = $2
             AND asleep_since IS NULL AND gone_since IS NULL ORDER BY visited_at DESC LIMIT 1",
        );
        let found: Option<String> =
            select.bind(tenant.as_str()).bind(user.as_str()).fetch_optional(&self.pool).await?;
        Ok(found.map(PageId::new))
    }

    pub async fn count_other_claimed(&self, key: &RoomKey) -> Result<u64> {
        let count = "SELECT COUNT(*) AS rooms FROM room_rooms
                     WHERE tenant = $1 AND page_id <> $2 AND gone_since IS NULL AND is_claimed = 1";
        number(&room_query(key, count).fetch_one(&self.pool).await?, "rooms")
    }

    pub async fn live_rooms(&self, tenant: &TenantId, after: &str) -> Result<ListRoomsReply> {
        let select = sqlx::query(
            "SELECT * FROM (SELECT * FROM room_rooms WHERE tenant = $1 AND page_id > $2 AND gone_since IS NULL
                            ORDER BY page_id LIMIT $3) AS rooms
             LEFT JOIN (SELECT * FROM room_items WHERE kind = $4) AS seats USING (tenant, page_id) ORDER BY page_id, position",
        );
        let select = select.bind(tenant.as_str()).bind(after).bind(ROOMS_AT_ONCE as i64 + 1).bind(SEAT);
        let mut rooms: Vec<list_rooms_reply::Room> = Vec::new();
        for row in select.fetch_all(&self.pool).await? {
            let page = Some(page(&row)?);
            let room = match rooms.last_mut().filter(|last| last.page == page) {
                Some(room) => room,
                None => rooms.push_mut(list_rooms_reply::Room {
                    page,
                    user_id: row.try_get("page_user")?,
                    attachments: Vec::new(),
                }),
            };
            if let Some(Seat { user, role, .. }) = seat(&row)? {
                room.attachments.push(list_rooms_reply::Attachment { user: Some(user), role });
            }
        }
        let more = rooms.len() > ROOMS_AT_ONCE;
        rooms.truncate(ROOMS_AT_ONCE);
        Ok(ListRoomsReply { rooms, more })
    }
}

/// Without a role.
fn page(row: &AnyRow) -> Result<Page> {
    Ok(sql::page(row)?.into_listed(row.try_get("page_id")?, None, None))
}

/// From an outer join with the seats.
fn seat(row: &AnyRow) -> Result<Option<Seat>> {
    row.try_get::<Option<String>, _>("body")?.map(|_| body(row)).transpose()
}
