//! What an administrator does to one member.

use std::collections::HashSet;

use tabwire_proto::audit::Kind;

use super::{
    guests, owner,
    roster::{Entry, Person, Standing, ambiguous, taken_by, was_removed},
    table::{self, Lookup, Update},
};
use crate::{
    error::{Error, Result},
    model::{Member, Source, names},
    store::{Transaction, read},
};

pub fn no_such_member() -> Error {
    Error::not_found("there is no such member")
}

/// By id, email or name. A name that a provider passed on is the person's own choice, so it finds nobody.
pub async fn find(tx: &mut Transaction, user: &str) -> Result<Option<Member>> {
    let user = user.trim().replace('\0', " ");
    let key = names::key(&user);
    let email = Some(user.to_lowercase());
    let roster =
        table::roster(tx, Lookup { id: &key, name: Some(&user), email: email.as_deref(), account: None })
            .await?;
    let holder_of_id = roster.with_id(&user).filter(|person| !person.member.is_guest());
    if let Some(Person { member, standing: Standing::Active }) = holder_of_id {
        return Ok(Some(member.clone()));
    }
    let is_meant = |person: &&Person| {
        let member = &person.member;
        let has_name = person.is_listed() && (*member.id == key || names::key(&member.name) == key);
        person.is_active() && !member.is_guest() && (member.email == email || has_name)
    };
    let found: Vec<_> = roster.people().iter().filter(is_meant).collect();
    match found[..] {
        [] => Ok(None),
        [Person { member, .. }] if holder_of_id.is_some() && member.name != user && member.email != email => {
            let id = member.id.as_str();
            Err(Error::precondition(format!(
                "{user:?} is no longer a member; if you mean {id:?}, give that id"
            )))
        }
        [only] => Ok(Some(only.member.clone())),
        _ => Err(ambiguous(&user, &found)),
    }
}

/// For taking something away, so a guest's id counts too.
pub async fn get_member_or_guest(tx: &mut Transaction, user: &str) -> Result<Member> {
    if let Some(guest) = guests::get(tx, user.trim()).await? {
        return Ok(guest);
    }
    find(tx, user).await?.ok_or_else(no_such_member)
}

/// The member or guest with exactly this id. `None` if they are one no longer.
pub async fn get_unless_gone(tx: &mut Transaction, id: &str) -> Result<Option<Member>> {
    let id = id.replace('\0', " ");
    let roster = table::roster(tx, Lookup { id: &id, name: None, email: None, account: None }).await?;
    let person = roster.with_id(&id).ok_or_else(no_such_member)?;
    Ok(if person.is_active() { Some(person.member.clone()) } else { None })
}

/// Adds a member, or changes the one whom the entry means. With `create_only`, it changes no current member.
pub async fn put(tx: &mut Transaction, entry: Entry, create_only: bool) -> Result<Member> {
    let roster = table::roster(tx, Lookup::from(&entry.member)).await?;
    if create_only
        && entry.has_id
        && let Some(holder) = roster.with_id(&entry.member.id)
    {
        return Err(taken_by(&holder.member));
    }
    let member = if let Some(old) = roster.identify(&entry)? {
        let has_another_name =
            is_renamed(old, &entry) && names::key(&entry.member.name) != names::key(&old.member.name);
        if create_only && old.is_active() || has_another_name && !entry.has_id && old.is_listed() {
            return Err(taken_by(&old.member));
        }
        // Naming the email or the subject of someone whom the provider let in lists them.
        let keeps_source = old.is_listed() || old.is_active() && entry.has_id;
        merge(old, entry, keeps_source)
    } else if !create_only
        && !entry.has_id
        && let Some(old) = roster.namesake(&entry, &HashSet::new())?
    {
        merge(old, entry, true)
    } else {
        Member { id: roster.free_id(&entry.member.id, &HashSet::new()), ..entry.member }
    };
    save(tx, member).await
}

/// Adds someone who has only a name, even if a member has that name.
pub async fn add_named(tx: &mut Transaction, name: &str) -> Result<Member> {
    let member = Member::named(name, Source::Added)?;
    // Whoever types an email means its owner.
    let with_email = Member { email: Some(member.name.to_lowercase()), ..member.clone() };
    let roster = table::roster(tx, Lookup::from(&with_email)).await?;
    if let Some(removed) = roster.removal_against(&with_email, None) {
        return Err(was_removed(removed));
    }
    save(tx, Member { id: roster.free_id(&member.id, &HashSet::new()), ..member }).await
}

/// Adds or changes the member with this id, unless that would undo a removal or make two members of one person.
pub async fn save(tx: &mut Transaction, new: Member) -> Result<Member> {
    let roster = table::roster(tx, Lookup::from(&new)).await?;
    let old = roster.with_id(&new.id);
    if let Some(removed) = roster.removal_against(&new, old) {
        return Err(was_removed(removed));
    }
    let shared_before = |other: &Person| {
        old.is_some_and(|old| {
            old.is_active() && roster.sharing_identity(&old.member).any(|it| it.member.id == other.member.id)
        })
    };
    let is_conflict =
        |other: &&Person| other.is_active() && other.member.id != new.id && !shared_before(other);
    if let Some(other) = roster.sharing_identity(&new).find(is_conflict) {
        return Err(taken_by(&other.member));
    }
    table::save(tx, vec![Update { old: old.cloned(), new: new.clone() }]).await?;
    Ok(table::get(tx, &new.id).await?.unwrap_or(new))
}

/// Lets the next account that signs in with their email be theirs.
pub async fn unbind(tx: &mut Transaction, member: &Member) -> Result<()> {
    if let Some(subject) = &member.bound_subject {
        table::unbind(tx, std::slice::from_ref(&member.id)).await?;
        tx.record(Kind::Admin, "member_unbound", Some(&member.id), subject);
    }
    Ok(())
}

/// Refuses a removal that the next reading of a file would undo.
pub async fn check_removable(tx: &mut Transaction, member: &Member, has_members_file: bool) -> Result<()> {
    if member.source == Source::MembersFile && has_members_file {
        return Err(Error::precondition("this member is in the members file; remove their line there"));
    }
    owner::protect(tx, &member.id).await
}

/// Someone whom a file listed under a new id after the provider's rules had let them in is a member twice.
/// Both are removed, unless only the provider's one is named.
pub async fn remove(tx: &mut Transaction, member: &Member) -> Result<()> {
    let roster = table::roster(tx, Lookup::from(member)).await?;
    let duplicates = roster.sharing_identity(member).filter(|person| person.is_active());
    let (listed, unlisted): (Vec<_>, Vec<_>) = duplicates.partition(|person| person.is_listed());
    let mut ids = vec![member.id.clone()];
    if member.source == Source::Provider && !listed.is_empty() {
        return table::remove(tx, &ids, Standing::Lapsed).await;
    }
    ids.extend(unlisted.iter().map(|person| person.member.id.clone()));
    ids.sort_unstable();
    ids.dedup();
    table::remove(tx, &ids, Standing::Removed).await
}

pub async fn restore(tx: &mut Transaction, id: &str) -> Result<Member> {
    let select = tx
        .query("SELECT * FROM auth_people WHERE tenant = $1 AND user_id = $2 AND is_blocked <> 0 AND source <> 'guest'")
        .bind(id.trim().replace('\0', " "));
    let found = select.try_map(read::member).fetch_optional(tx.connection()).await?;
    let member = found.ok_or(Error::not_found("no member who was removed has this id"))?;
    let roster = table::roster(tx, Lookup::from(&member)).await?;
    for other in roster.sharing_identity(&member) {
        if other.is_listed() || other.is_active() && other.member.account() == member.account() {
            return Err(taken_by(&other.member));
        }
        let unblock = tx.query("UPDATE auth_people SET is_blocked = 0 WHERE tenant = $1 AND user_id = $2");
        tx.execute(unblock.bind(other.member.id.as_str())).await?;
    }
    table::save(tx, vec![Update { old: roster.with_id(&member.id).cloned(), new: member.clone() }]).await?;
    Ok(member)
}

/// A name that only repeats their id or their email is a way to find them, and no new name.
fn is_renamed(old: &Person, entry: &Entry) -> bool {
    let new = &entry.member;
    entry.has_name && new.name != *old.member.id && new.email != Some(new.name.to_lowercase())
}

/// What the entry leaves out stays as it is.
fn merge(old: &Person, entry: Entry, keeps_source: bool) -> Member {
    let is_renamed = is_renamed(old, &entry);
    let old = old.member.clone();
    let new = entry.member;
    Member {
        id: old.id,
        name: if is_renamed { new.name } else { old.name },
        email: new.email.or(old.email),
        subject: new.subject.or(old.subject),
        source: if keeps_source { old.source } else { new.source },
        ..new
    }
}
