//! The room service's tables.

use sqlx::{Result, Row as _, any::AnyRow};
use tabwire_platform::sql::Pool;
use tabwire_proto::link::{Role, User, Visit};

use crate::{
    key::RoomKey,
    room::{Attachment, Stored},
};

pub type Epoch = u64;

pub struct Store {
    pub pool: Pool,
    /// This replica's id.
    pub replica: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Commit {
    Done,
    /// Another replica has taken the room over.
    Fenced,
}

impl Store {
    pub async fn commit(&self, key: &RoomKey, epoch: Epoch, room: &Stored) -> Result<Commit> {
        let mut transaction = self.pool.begin().await?;
        let written = sqlx::query(
            "INSERT INTO room_rooms (tenant, page_id, owner, epoch, origin, secret_digest, visit_number, visit_id,
                                     title, tool_count, asleep_since, gone_since)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
             ON CONFLICT (tenant, page_id) DO UPDATE
             SET visit_number = $7, visit_id = $8, title = $9, tool_count = $10, asleep_since = $11, gone_since = $12
             WHERE room_rooms.owner = $3 AND room_rooms.epoch = $4",
        )
        .bind(&key.tenant)
        .bind(&key.page_id)
        .bind(&self.replica)
        .bind(epoch as i64)
        .bind(&room.origin)
        .bind(&room.secret_digest)
        .bind(i64::from(room.visit.number))
        .bind(&room.visit.id)
        .bind(&room.title)
        .bind(i64::from(room.tool_count))
        .bind(room.asleep_since.map(|since| since as i64))
        .bind(room.gone_since.map(|since| since as i64))
        .execute(&mut *transaction)
        .await?;
        if written.rows_affected() == 0 {
            return Ok(Commit::Fenced);
        }
        sqlx::query("DELETE FROM room_attachments WHERE tenant = $1 AND page_id = $2")
            .bind(&key.tenant)
            .bind(&key.page_id)
            .execute(&mut *transaction)
            .await?;
        for (position, attachment) in (0_i64..).zip(&room.attachments) {
            sqlx::query(
                "INSERT INTO room_attachments (tenant, page_id, user_id, position, name, role, last_used)
                 VALUES ($1, $2, $3, $4, $5, $6, $7)",
            )
            .bind(&key.tenant)
            .bind(&key.page_id)
            .bind(&attachment.user.id)
            .bind(position)
            .bind(&attachment.user.name)
            .bind(attachment.role.as_str_name())
            .bind(attachment.last_used as i64)
            .execute(&mut *transaction)
            .await?;
        }
        transaction.commit().await?;
        Ok(Commit::Done)
    }

    pub async fn delete(&self, key: &RoomKey, epoch: Epoch) -> Result<()> {
        let query = sqlx::query("DELETE FROM room_rooms WHERE tenant = $1 AND page_id = $2 AND epoch = $3");
        query.bind(&key.tenant).bind(&key.page_id).bind(epoch as i64).execute(&self.pool).await.map(drop)
    }

    /// Takes over every room that `owner` had.
    pub async fn take_over(&self, owner: &str) -> Result<Vec<(RoomKey, Epoch, Stored)>> {
        let mut transaction = self.pool.begin().await?;
        let mut rooms =
            sqlx::query("UPDATE room_rooms SET owner = $1, epoch = epoch + 1 WHERE owner = $2 RETURNING *")
                .bind(&self.replica)
                .bind(owner)
                .try_map(room)
                .fetch_all(&mut *transaction)
                .await?;
        for (key, _, stored) in &mut rooms {
            stored.attachments = sqlx::query(
                "SELECT * FROM room_attachments WHERE tenant = $1 AND page_id = $2 ORDER BY position",
            )
            .bind(&key.tenant)
            .bind(&key.page_id)
            .try_map(attachment)
            .fetch_all(&mut *transaction)
            .await?;
        }
        transaction.commit().await?;
        Ok(rooms)
    }

    pub async fn owners(&self) -> Result<Vec<String>> {
        sqlx::query_scalar("SELECT DISTINCT owner FROM room_rooms").fetch_all(&self.pool).await
    }

    pub async fn pages_of(&self, tenant: &str, user_id: &str) -> Result<Vec<String>> {
        sqlx::query_scalar(
            "SELECT page_id FROM room_attachments WHERE tenant = $1 AND user_id = $2 ORDER BY page_id",
        )
        .bind(tenant)
        .bind(user_id)
        .fetch_all(&self.pool)
        .await
    }

    /// The replicas that have started and have not stopped cleanly.
    pub async fn replicas(&self) -> Result<Vec<String>> {
        sqlx::query_scalar("SELECT replica FROM room_replicas").fetch_all(&self.pool).await
    }

    pub async fn sign_in(&self) -> Result<()> {
        sqlx::query("INSERT INTO room_replicas (replica) VALUES ($1)")
            .bind(&self.replica)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn sign_out(&self, replica: &str) -> Result<()> {
        sqlx::query("DELETE FROM room_replicas WHERE replica = $1")
            .bind(replica)
            .execute(&self.pool)
            .await
            .map(drop)
    }
}

fn room(row: AnyRow) -> Result<(RoomKey, Epoch, Stored)> {
    let number = |column| row.try_get::<i64, _>(column);
    let time = |column| row.try_get::<Option<i64>, _>(column).map(|time| time.map(|time| time as u64));
    let stored = Stored {
        origin: row.try_get("origin")?,
        secret_digest: row.try_get("secret_digest")?,
        visit: Visit { number: number("visit_number")? as u32, id: row.try_get("visit_id")? },
        title: row.try_get("title")?,
        tool_count: number("tool_count")? as u32,
        asleep_since: time("asleep_since")?,
        gone_since: time("gone_since")?,
        attachments: Vec::new(),
    };
    let key = RoomKey { tenant: row.try_get("tenant")?, page_id: row.try_get("page_id")? };
    Ok((key, number("epoch")? as Epoch, stored))
}

fn attachment(row: AnyRow) -> Result<Attachment> {
    Ok(Attachment {
        user: User { id: row.try_get("user_id")?, name: row.try_get("name")?, guest: false },
        role: Role::from_str_name(&row.try_get::<String, _>("role")?).unwrap_or_default(),
        last_used: row.try_get::<i64, _>("last_used")? as u64,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_takeover_loads_the_room_and_fences_its_old_owner() {
        let folder = tempfile::tempdir().unwrap();
        let pool = tabwire_platform::sql::open_sqlite(&folder.path().join("db")).await.unwrap();
        crate::migrate(&pool).await.unwrap();
        let (old, new) =
            (Store { pool: pool.clone(), replica: "old".into() }, Store { pool, replica: "new".into() });
        let key = RoomKey::random("tenant");
        let seat = |id: &str| Attachment {
            user: User { id: id.into(), ..User::default() },
            role: Role::Driver,
            last_used: 7,
        };
        let stored = Stored {
            asleep_since: Some(1 << 41),
            attachments: vec![seat("z"), seat("a")],
            ..Stored::default()
        };
        assert_eq!(old.commit(&key, 1, &stored).await.unwrap(), Commit::Done);

        assert_eq!(new.take_over("old").await.unwrap(), [(key.clone(), 2, stored)]);
        assert_eq!(old.commit(&key, 1, &Stored::default()).await.unwrap(), Commit::Fenced);
        old.delete(&key, 1).await.unwrap();
        assert_eq!(new.pages_of("tenant", "a").await.unwrap(), [key.page_id.as_str()]);
        assert!(new.pages_of("other", "a").await.unwrap().is_empty());

        new.delete(&key, 2).await.unwrap();
        assert!(new.pages_of("tenant", "a").await.unwrap().is_empty());
    }
}
