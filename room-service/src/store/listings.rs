//! What any replica can say of rooms, as their owners last stored them.

use sqlx::{Result, Row as _, any::AnyRow};
use tabwire_ids::{PageId, TenantId, UserId};
use tabwire_platform::sql::{Pool, number};
use tabwire_proto::room::{ListRoomsReply, Page, PageState, list_rooms_reply};
use tabwire_room_core::{
    RoomKey,
    snapshot::{Invite, Seat},
};

use super::{
    items::{INVITE, SEAT, body},
    sql::{optional_time, room_query},
};

const ROOMS_AT_ONCE: usize = 100;

pub struct Listings {
    pub(super) pool: Pool,
}

impl Listings {
    pub async fn pages_of(&self, tenant: &TenantId, user: &UserId) -> Result<Vec<Page>> {
        let select = sqlx::query(
            "SELECT * FROM room_items JOIN room_rooms USING (tenant, page_id)
             WHERE tenant = $1 AND kind = $2 AND id = $3 ORDER BY page_id",
        );
        let seen_by_user = |row| Ok(Page { role: body::<Seat>(&row)?.role, ..page(&row)? });
        let select = select.bind(tenant.as_str()).bind(SEAT).bind(user.as_str());
        select.try_map(seen_by_user).fetch_all(&self.pool).await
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
            if row.try_get::<Option<String>, _>("body")?.is_some() {
                let Seat { user, role, .. } = body(&row)?;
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
    let state = match (optional_time(row, "gone_since")?, optional_time(row, "asleep_since")?) {
        (Some(_), _) => PageState::Gone,
        (None, Some(_)) => PageState::Asleep,
        (None, None) => PageState::Awake,
    };
    Ok(Page {
        id: row.try_get("page_id")?,
        origin: row.try_get("origin")?,
        title: row.try_get("title")?,
        state: state.into(),
        tool_count: number(row, "tool_count")? as u32,
        ..Page::default()
    })
}
