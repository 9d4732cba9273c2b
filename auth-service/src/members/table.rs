//! Reads and writes `auth_people`.

use sqlx::{AnyExecutor, Row as _, any::AnyRow};
use tabwire_ids::{TenantId, UserId};
use tabwire_platform::{
    clock::now_ms,
    sql::{Statement, Values, number},
};
use tabwire_proto::audit::Kind;

use super::{
    removals,
    roster::{Person, Roster, Standing},
};
use crate::{
    error::Result,
    model::{Member, Source, names},
    once::Repeatable,
    store::{Page, Store, Transaction, read},
    tokens,
};

const SELECT: Values = Values {
    before: "SELECT * FROM auth_people WHERE (tenant, user_id) IN (SELECT * FROM (",
    columns: 2,
    after: ") AS chosen)",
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

/// Whom the same request made a moment ago, if they are still here.
pub async fn made_recently(tx: &mut Transaction, request: &Repeatable<'_>) -> Result<Option<Member>> {
    match request.earlier(tx).await? {
        Some(made) if made.is_recent => get(tx, &made.id).await,
        _ => Ok(None),
    }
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

/// Whom a subject from the tenant's app names. Someone who has never signed in may have no row yet.
pub async fn named_by(
    database: impl AnyExecutor<'_>,
    tenant: &TenantId,
    subject: &str,
) -> Result<Option<Person>> {
    let select = sqlx::query(
        "SELECT * FROM auth_people WHERE tenant = $1 AND (subject = $2 OR seen_subject = $2 OR user_id = $2)
         ORDER BY removed_at_ms IS NOT NULL, source = 'provider', subject <> $2, seen_subject <> $2 LIMIT 1",
    );
    Ok(select.bind(tenant.as_str()).bind(subject).try_map(read_person).fetch_optional(database).await?)
}

/// Everyone who has one of these ids, and the first page of those whom `search` finds, whatever their standing.
pub async fn find_people(
    store: &Store,
    tenant: &TenantId,
    ids: &[String],
    search: &str,
) -> Result<Vec<Person>> {
    let mut people = Vec::new();
    let search = search.trim().replace('\0', " ");
    if !search.is_empty() {
        let select = sqlx::query(
            "SELECT * FROM auth_people WHERE tenant = $1
             AND (user_id = $2 OR REPLACE(name_key, $3, '') <> name_key OR REPLACE(email, $3, '') <> email)
             ORDER BY user_id LIMIT $4",
        );
        let select = select.bind(tenant.as_str()).bind(&search).bind(names::key(&search));
        people = store.page(select, read_person).await?.items;
    }
    let mut connection = store.pool.acquire().await?;
    let bind = |select: Statement, id: &String| select.bind(tenant.as_str()).bind(id.replace('\0', " "));
    for select in SELECT.over(&connection, ids, bind) {
        people.extend(select.try_map(read_person).fetch_all(&mut *connection).await?);
    }
    people.sort_by(|one, other| one.member.id.cmp(&other.member.id));
    people.dedup_by(|one, other| one.member.id == other.member.id);
    Ok(people)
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
        if old.as_ref().is_some_and(|old| old.is_already(&new)) {
            continue;
        }
        for action in actions(old.as_ref(), &new) {
            tx.record(Kind::Admin, action, Some(&new.id), if new.is_admin { "administrator" } else { "" });
        }
        if old.is_some_and(|old| is_another_account(&old.member, &new)) {
            unbound.push(new.id.clone());
        }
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

/// Forgets which account signed in as these members, and ends their sign-ins and seats.
pub async fn unbind(tx: &mut Transaction, ids: &[UserId]) -> Result<()> {
    tx.execute_many(&UNBIND, ids, |update, id| update.bind(id.as_str())).await?;
    removals::record(tx, ids).await?;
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
    removals::record(tx, ids).await?;
    tokens::revoke_all_of(tx, ids).await?;
    for id in ids {
        tx.record(Kind::Admin, "member_removed", Some(id), "");
    }
    Ok(())
}

/// What the audit log calls a change. A new role has a record of its own.
fn actions(old: Option<&Person>, new: &Member) -> Vec<&'static str> {
    let Some(old) = old else { return vec!["member_added"] };
    if !old.is_active() {
        return vec!["member_restored"];
    }
    let mut actions = Vec::new();
    if !old.is_already(&Member { is_admin: old.member.is_admin, ..new.clone() }) {
        actions.push("member_changed");
    }
    if old.member.is_admin != new.is_admin {
        actions.push(if new.is_admin { "member_promoted" } else { "member_demoted" });
    }
    actions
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
