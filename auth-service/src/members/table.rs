//! Reads and writes `auth_people`.

use sqlx::{Row as _, any::AnyRow};
use tabwire_ids::{TenantId, UserId};
use tabwire_platform::{
    clock::now_ms,
    sql::{Values, number},
};
use tabwire_proto::audit::Kind;

use super::roster::{Person, Roster, Standing};
use crate::{
    error::Result,
    model::{Member, Source, names},
    store::{Page, Store, Transaction, read},
    tokens,
};

const UPSERT: Values = Values {
    before: "INSERT INTO auth_people (tenant, user_id, name, name_key, email, subject, is_admin, source)",
    columns: 8,
    after: "ON CONFLICT (tenant, user_id) DO UPDATE SET name = excluded.name, name_key = excluded.name_key,
        email = excluded.email, subject = excluded.subject, is_admin = excluded.is_admin, source = excluded.source,
        is_renamed = CASE WHEN auth_people.name = excluded.name THEN auth_people.is_renamed ELSE 1 END,
        removed_at_ms = NULL, is_blocked = 0",
};
const UNBIND: Values = Values {
    before: "UPDATE auth_people SET seen_subject = '', former_issuer = '' WHERE (tenant, user_id) IN (SELECT * FROM (",
    columns: 2,
    after: ") AS chosen)",
};
const REMOVE: Values = Values {
    before: "UPDATE auth_people SET removed_at_ms = gone.column3, is_blocked = gone.column4, is_admin = 0 FROM (",
    columns: 4,
    after: ") AS gone WHERE tenant = gone.column1 AND user_id = gone.column2",
};

/// Selects everyone who has any of these. The name is tried as an id too.
pub struct Lookup<'a> {
    pub id: &'a str,
    pub name: Option<&'a str>,
    pub email: Option<&'a str>,
    pub account: Option<&'a str>,
}

impl<'a> From<&'a Member> for Lookup<'a> {
    fn from(member: &'a Member) -> Self {
        Self {
            id: &member.id,
            name: Some(&member.name),
            email: member.email.as_deref(),
            account: member.account(),
        }
    }
}

/// A member as they are to be written.
pub struct Update {
    pub old: Option<Person>,
    pub new: Member,
}

/// A current member or guest.
pub async fn get(tx: &mut Transaction, id: &str) -> Result<Option<Member>> {
    let select =
        tx.query("SELECT * FROM auth_people WHERE tenant = $1 AND user_id = $2 AND removed_at_ms IS NULL");
    Ok(select.bind(id.replace('\0', " ")).try_map(read::member).fetch_optional(tx.connection()).await?)
}

/// By id: the current members, or else those whom an administrator removed.
pub async fn list(
    store: &Store,
    tenant: &TenantId,
    after: &str,
    search: &str,
    removed: bool,
) -> Result<Page<Member>> {
    let search = search.trim().replace('\0', " ");
    let select = sqlx::query(
        "SELECT * FROM auth_people WHERE tenant = $1 AND user_id > $2 AND source <> 'guest' AND is_blocked = $3
         AND (removed_at_ms IS NULL OR is_blocked <> 0)
         AND ($4 IN ('', user_id) OR REPLACE(name_key, $5, '') <> name_key OR REPLACE(email, $5, '') <> email)
         ORDER BY user_id LIMIT $6",
    );
    let select = select.bind(tenant.as_str()).bind(after.replace('\0', "")).bind(i64::from(removed));
    store.page(select.bind(&search).bind(names::key(&search)), read::member).await
}

/// The current members from the tenants file.
pub async fn list_declared(store: &Store, tenant: &TenantId) -> Result<Vec<Member>> {
    let select = sqlx::query(
        "SELECT * FROM auth_people WHERE tenant = $1 AND source = 'declared' AND removed_at_ms IS NULL ORDER BY user_id",
    );
    Ok(select.bind(tenant.as_str()).try_map(read::member).fetch_all(&store.pool).await?)
}

/// Whom a page token's subject names. `None` if they are no longer a member.
pub async fn page_user(store: &Store, tenant: &TenantId, subject: &str) -> Result<Option<UserId>> {
    let select = sqlx::query(
        "SELECT * FROM auth_people WHERE tenant = $1 AND (subject = $2 OR seen_subject = $2 OR user_id = $2)
         ORDER BY removed_at_ms IS NOT NULL, source = 'provider', subject <> $2, seen_subject <> $2 LIMIT 1",
    );
    let select = select.bind(tenant.as_str()).bind(subject).try_map(read_person);
    Ok(match select.fetch_optional(&store.pool).await? {
        Some(person) if person.is_active() => Some(person.member.id),
        Some(_) => None,
        // Someone who has never signed in has no row yet, and will have their subject as their id.
        None => UserId::parse(subject),
    })
}

pub async fn full_roster(tx: &mut Transaction) -> Result<Roster> {
    let select = tx.query("SELECT * FROM auth_people WHERE tenant = $1 AND source <> 'guest'");
    Ok(Roster::new(select.try_map(read_person).fetch_all(tx.connection()).await?))
}

pub async fn roster(tx: &mut Transaction, lookup: Lookup<'_>) -> Result<Roster> {
    let name = lookup.name.unwrap_or_default();
    // With OR in place of UNION, SQLite scans all of the tenant's rows.
    let select = tx
        .query(
            "SELECT * FROM auth_people WHERE tenant = $1 AND user_id IN ($2, $3)
             UNION SELECT * FROM auth_people WHERE tenant = $1 AND name_key = NULLIF($4, '')
             UNION SELECT * FROM auth_people WHERE tenant = $1 AND email = NULLIF($5, '')
             UNION SELECT * FROM auth_people WHERE tenant = $1 AND subject = NULLIF($6, '')
             UNION SELECT * FROM auth_people WHERE tenant = $1 AND seen_subject = NULLIF($6, '')",
        )
        .bind(lookup.id)
        .bind(name)
        .bind(names::key(name))
        .bind(lookup.email.unwrap_or_default())
        .bind(lookup.account.unwrap_or_default());
    Ok(Roster::new(select.try_map(read_person).fetch_all(tx.connection()).await?))
}

/// Writes and records those who have changed.
pub async fn save(tx: &mut Transaction, updates: Vec<Update>) -> Result<()> {
    let mut changed = Vec::new();
    let mut unbound = Vec::new();
    for Update { old, new } in updates {
        let action = match &old {
            None => "member_added",
            Some(old) if old.is_already(&new) => continue,
            Some(old) if old.is_active() => "member_changed",
            Some(_) => "member_restored",
        };
        if old.is_some_and(|old| is_another_account(&old.member, &new)) {
            unbound.push(new.id.clone());
        }
        tx.record(Kind::Admin, action, Some(&new.id), if new.is_admin { "administrator" } else { "" });
        changed.push(new);
    }
    unbind(tx, &unbound).await?;
    upsert(tx, &changed).await
}

/// Whoever has such an id becomes a member again, so the caller must know that it is the same person.
pub async fn upsert(tx: &mut Transaction, members: &[Member]) -> Result<()> {
    let written = tx.execute_many(&UPSERT, members, |upsert, member| {
        upsert
            .bind(member.id.as_str())
            .bind(&member.name)
            .bind(names::key(&member.name))
            .bind(member.email.as_deref().unwrap_or_default())
            .bind(member.subject.as_deref().unwrap_or_default())
            .bind(i64::from(member.is_admin))
            .bind(member.source.as_str())
    });
    written.await.map(drop)
}

/// Forgets which account signed in as these members, and ends their sign-ins.
pub async fn unbind(tx: &mut Transaction, ids: &[UserId]) -> Result<()> {
    tx.execute_many(&UNBIND, ids, |update, id| update.bind(id.as_str())).await?;
    tokens::revoke_sign_ins_of(tx, ids).await.map(drop)
}

/// Leaves them `Lapsed` or `Removed`, with no token.
pub async fn remove(tx: &mut Transaction, ids: &[UserId], standing: Standing) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    // Rooms are told only of the latest removals, so this one must sort last even after a clock was ahead.
    let latest = tx.query("SELECT COALESCE(MAX(removed_at_ms), 0) FROM auth_people WHERE tenant = $1");
    let latest_ms: i64 = latest.fetch_one(tx.connection()).await?.try_get(0)?;
    let removed_at_ms = latest_ms.saturating_add(1).max(now_ms() as i64);
    let is_blocked = i64::from(standing == Standing::Removed);
    tx.execute_many(&REMOVE, ids, |update, id| update.bind(id.as_str()).bind(removed_at_ms).bind(is_blocked))
        .await?;
    tokens::revoke_all_of(tx, ids).await?;
    for id in ids {
        tx.record(Kind::Admin, "member_removed", Some(id), "");
    }
    Ok(())
}

/// Whether whoever signed in as `old` may be someone other than `new`.
fn is_another_account(old: &Member, new: &Member) -> bool {
    match &new.subject {
        Some(subject) => old.account().is_some_and(|account| account != subject),
        None => {
            old.email.is_some() && old.email != new.email
                || old.subject.is_some() && old.source != Source::Provider
        }
    }
}

fn read_person(row: AnyRow) -> sqlx::Result<Person> {
    let standing = match (read::optional_time(&row, "removed_at_ms")?, number(&row, "is_blocked")?) {
        (None, _) => Standing::Active,
        (Some(_), 0) => Standing::Lapsed,
        (Some(_), _) => Standing::Removed,
    };
    Ok(Person { member: read::member(row)?, standing })
}
