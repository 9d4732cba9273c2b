//! People as the tenant's own app names them: by the `sub` of a page token, of a login or of an API request.
//! All three look a subject up in the same way, so they mean the same member, whichever comes first.

use tabwire_ids::{TenantId, UserId};
use tabwire_proto::auth::tenant::Provider;

use super::{
    admin,
    admission::{self, Refusal},
    roster::{Person, Standing},
    table,
};
use crate::{
    error::Result,
    model::{Identity, Member, Source, names},
    store::{Store, Transaction},
};

/// Whether the app's user `subject` is the `member` whom it names. An app may let people choose their subjects, so
/// a member's id is enough only if they have no subject and are no administrator.
pub fn is_same_person(member: &Member, subject: &str) -> bool {
    match &member.subject {
        Some(listed) => listed == subject,
        None => !member.is_admin,
    }
}

/// Whether `subject` names a current member as whom it cannot sign in.
pub async fn is_taken(store: &Store, tenant: &TenantId, subject: &str) -> Result<bool> {
    let person = table::named_by(&store.pool, tenant, subject).await?;
    Ok(person.is_some_and(|person| person.is_active() && !is_same_person(&person.member, subject)))
}

/// Whom a page token names. `None` if they are no longer a member.
pub async fn page_user(store: &Store, tenant: &TenantId, subject: &str) -> Result<Option<UserId>> {
    Ok(match table::named_by(&store.pool, tenant, subject).await? {
        Some(person) if person.is_active() => Some(person.member.id),
        Some(_) => None,
        // Someone who has never signed in will have their subject as their id.
        None => UserId::parse(subject),
    })
}

/// The id that they have, had or will have. `subject` is not empty.
pub async fn id_of(store: &Store, tenant: &TenantId, subject: &str) -> Result<UserId> {
    let person = table::named_by(&store.pool, tenant, subject).await?;
    Ok(person.map_or_else(|| UserId::new(subject), |person| person.member.id))
}

/// Whoever the app signs in is a member, unless they were removed or their subject is taken.
pub async fn admit(
    store: &Store,
    tenant: &TenantId,
    subject: &str,
    name: Option<&str>,
) -> Result<Result<Member, Refusal>> {
    match table::named_by(&store.pool, tenant, subject).await? {
        Some(Person { standing: Standing::Removed, .. }) => Ok(Err(Refusal::Removed)),
        Some(Person { standing: Standing::Active, member }) if is_same_person(&member, subject) => {
            rename(store, tenant, member, name).await.map(Ok)
        }
        Some(Person { standing: Standing::Active, .. }) => Ok(Err(Refusal::NotAMember)),
        Some(Person { standing: Standing::Lapsed, .. }) | None => {
            let name = name.map_or_else(|| names::plain_name(subject), String::from);
            let identity = Identity { subject: subject.into(), name, ..Identity::default() };
            let everyone = Provider { everyone: true, ..Provider::default() };
            admission::admit(store, tenant, &everyone, &identity).await
        }
    }
}

/// Someone who has never signed in gets a row, so that their page tokens are refused too.
pub async fn remove(tx: &mut Transaction, subject: &str, has_members_file: bool) -> Result<()> {
    let member = match find(tx, subject).await? {
        Some(person) if person.is_removed() => return Ok(()),
        Some(person) if person.is_lapsed() => {
            return table::remove(tx, &[person.member.id], Standing::Removed).await;
        }
        Some(person) => person.member,
        None => {
            let member = Member {
                id: UserId::new(subject),
                name: names::plain_name(subject),
                email: None,
                subject: Some(subject.into()),
                bound_subject: None,
                is_admin: false,
                source: Source::Provider,
            };
            table::upsert(tx, std::slice::from_ref(&member)).await?;
            member
        }
    };
    admin::check_removable(tx, &member, has_members_file).await?;
    admin::remove(tx, &member).await
}

/// Someone who was not removed is left as they are.
pub async fn restore(tx: &mut Transaction, subject: &str) -> Result<()> {
    match find(tx, subject).await? {
        Some(person) if person.is_removed() => admin::restore(tx, &person.member.id).await.map(drop),
        _ => Ok(()),
    }
}

async fn find(tx: &mut Transaction, subject: &str) -> Result<Option<Person>> {
    let tenant = tx.tenant().clone();
    table::named_by(tx.connection(), &tenant, subject).await
}

/// A name that a file or an administrator chose stays.
async fn rename(store: &Store, tenant: &TenantId, mut member: Member, name: Option<&str>) -> Result<Member> {
    let Some(name) = name.filter(|name| *name != member.name) else { return Ok(member) };
    let update = sqlx::query(
        "UPDATE auth_people SET name = $3, name_key = $4
         WHERE tenant = $1 AND user_id = $2 AND source = 'provider' AND is_renamed = 0",
    );
    let update = update.bind(tenant.as_str()).bind(member.id.as_str()).bind(name).bind(names::key(name));
    if update.execute(&store.pool).await?.rows_affected() > 0 {
        member.name = name.into();
    }
    Ok(member)
}
