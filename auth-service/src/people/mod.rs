//! A tenant's members and guests.

mod admission;
mod declared;
mod guests;
pub mod members_file;
mod names;
mod roster;

use sqlx::{Row as _, any::AnyRow};
use tabwire_platform::{
    clock::now_ms,
    sql::{Values, number},
};
use tabwire_proto::{audit::Kind, auth::Member};
use tonic::Status;

pub use self::{
    admission::{Admission, Identity, Refusal},
    declared::{Declaration, Entries},
    names::{check, is_plain_text, key, plain_name},
    roster::{Entry, Person, Roster, Standing, taken_by, was_removed},
};
use crate::{change::Change, failure::Result};

/// Who made someone a member, which is also who can say that they no longer are.
pub mod source {
    pub const ADDED: &str = "added";
    pub const DECLARED: &str = "declared";
    pub const FILE: &str = "file";
    pub const PROVIDER: &str = "provider";
}

pub fn member(row: AnyRow) -> sqlx::Result<Member> {
    Ok(Member {
        id: row.try_get("user_id")?,
        name: row.try_get("name")?,
        email: row.try_get("email")?,
        subject: row.try_get("subject")?,
        admin: number(&row, "is_admin")? != 0,
        source: row.try_get("source")?,
        seen_subject: row.try_get("seen_subject")?,
    })
}

/// Whether whoever signed in as `old` may be someone other than `new`.
fn is_another_account(old: &Member, new: &Member) -> bool {
    if new.subject.is_empty() {
        !old.email.is_empty() && old.email != new.email
            || !old.subject.is_empty() && old.source != source::PROVIDER
    } else {
        !old.account().is_empty() && old.account() != new.subject
    }
}

impl Change {
    pub async fn member(&mut self, id: &str) -> Result<Option<Member>> {
        let select = self
            .query("SELECT * FROM auth_people WHERE tenant = $1 AND user_id = $2 AND removed_at_ms IS NULL");
        Ok(select.bind(id).try_map(member).fetch_optional(self.database()).await?)
    }

    /// By id, email or name. A name that a provider passed on is the person's own choice, so it finds nobody.
    pub async fn find_member(&mut self, user: &str) -> Result<Option<Member>> {
        let user = user.trim().replace('\0', " ");
        let (key, email) = (names::key(&user), user.to_lowercase());
        let like = Member { id: key.clone(), name: user.clone(), email: email.clone(), ..Member::default() };
        let roster = self.roster_around(&like).await?;
        let holder_of_id = roster.with_id(&user).filter(|person| !person.member.is_guest());
        if let Some(Person { member, standing: Standing::Member }) = holder_of_id {
            return Ok(Some(member.clone()));
        }
        let is_meant = |person: &&Person| {
            let member = &person.member;
            person.standing == Standing::Member
                && !member.is_guest()
                && (!email.is_empty() && member.email == email
                    || person.is_listed() && (member.id == key || names::key(&member.name) == key))
        };
        let found: Vec<_> = roster.people.iter().filter(is_meant).map(|person| &person.member).collect();
        match found[..] {
            [] => Ok(None),
            [only] if holder_of_id.is_some() && only.name != user && only.email != email => {
                let advice =
                    format!("{user:?} is no longer a member; if you mean {:?}, give that id", only.id);
                Err(Status::failed_precondition(advice).into())
            }
            [only] => Ok(Some(only.clone())),
            _ => Err(roster::ambiguous(&user, found.into_iter()).into()),
        }
    }

    /// For taking something away, so a guest's id counts too.
    pub async fn known_member(&mut self, user: &str) -> Result<Member> {
        if let Some(guest) = self.guest(user.trim()).await? {
            return Ok(guest);
        }
        Ok(self.find_member(user).await?.ok_or(Status::not_found("there is no such member"))?)
    }

    /// Adds or changes one member, unless that would lift a removal or make two members of one person.
    pub async fn put_member(&mut self, roster: &Roster, old: Option<&Person>, new: Member) -> Result<Member> {
        let before = old.map(|old| &old.member);
        let removed =
            old.filter(|old| old.standing == Standing::Removed).or_else(|| roster.removed_as(&new, before));
        if let Some(removed) = removed {
            return Err(was_removed(&removed.member).into());
        }
        let current = old.filter(|old| old.standing == Standing::Member);
        let is_gained = |other: &&Person| {
            other.standing == Standing::Member
                && other.member.id != new.id
                && !current.is_some_and(|old| {
                    roster.sharing_identity(&old.member).any(|it| it.member.id == other.member.id)
                })
        };
        if let Some(other) = roster.sharing_identity(&new).find(is_gained) {
            return Err(taken_by(&other.member).into());
        }
        self.save_members(vec![(old.cloned(), new.clone())]).await?;
        Ok(self.member(&new.id).await?.unwrap_or(new))
    }

    /// Writes and records those who differ from who they were.
    async fn save_members(&mut self, changes: Vec<(Option<Person>, Member)>) -> Result<()> {
        let (mut changed, mut unbound) = (Vec::new(), Vec::new());
        for (old, new) in &changes {
            let action = match old {
                None => "member_added",
                Some(old) if old.is_already(new) => continue,
                Some(old) if old.standing == Standing::Member => "member_changed",
                Some(_) => "member_restored",
            };
            if old.as_ref().is_some_and(|old| is_another_account(&old.member, new)) {
                unbound.push(&*new.id);
            }
            self.record(Kind::Admin, action, &new.id, if new.admin { "administrator" } else { "" });
            changed.push(new.clone());
        }
        self.unbind(&unbound).await?;
        self.write_members(&changed).await
    }

    /// Forgets which account signed in as these members, and ends their sign-ins.
    pub async fn unbind(&mut self, ids: &[&str]) -> Result<()> {
        const FORGET: Values = Values {
            before: "UPDATE auth_people SET seen_subject = '', former_issuer = '' WHERE (tenant, user_id) IN (SELECT * FROM (",
            columns: 2,
            after: ") AS chosen)",
        };
        self.run_over(&FORGET, ids, |statement, id| statement.bind(*id)).await?;
        self.end_tokens_of(ids, false).await.map(drop)
    }

    pub async fn remove_members(&mut self, ids: &[&str], standing: Standing) -> Result<()> {
        const REMOVE: Values = Values {
            before: "UPDATE auth_people SET removed_at_ms = gone.column3, is_blocked = gone.column4, is_admin = 0 FROM (",
            columns: 4,
            after: ") AS gone WHERE tenant = gone.column1 AND user_id = gone.column2",
        };
        let (now, is_blocked) = (now_ms() as i64, i64::from(standing == Standing::Removed));
        self.run_over(&REMOVE, ids, |statement, id| statement.bind(*id).bind(now).bind(is_blocked)).await?;
        self.end_tokens_of(ids, true).await?;
        for id in ids {
            self.record(Kind::Admin, "member_removed", id, "");
        }
        Ok(())
    }

    /// An administrator's removal. Someone whom a file listed under a new id after they had signed in by a domain
    /// or a group is a member twice. They go as both, unless only the provider's one is named.
    pub async fn block_member(&mut self, member: &Member) -> Result<()> {
        let roster = self.roster_around(member).await?;
        let twins = roster.sharing_identity(member).filter(|it| it.standing == Standing::Member);
        let (listed, others): (Vec<_>, Vec<_>) = twins.partition(|twin| twin.is_listed());
        if member.source == source::PROVIDER && !listed.is_empty() {
            return self.remove_members(&[&member.id], Standing::Lapsed).await;
        }
        let mut ids: Vec<_> = others.iter().map(|twin| &*twin.member.id).chain([&*member.id]).collect();
        ids.sort_unstable();
        ids.dedup();
        self.remove_members(&ids, Standing::Removed).await
    }

    pub async fn restore_member(&mut self, id: &str) -> Result<Member> {
        let select = self.query(
            "SELECT * FROM auth_people WHERE tenant = $1 AND user_id = $2 AND is_blocked <> 0 AND source <> 'guest'",
        );
        let found = select.bind(id).try_map(member).fetch_optional(self.database()).await?;
        let member = found.ok_or(Status::not_found("no member who was removed has this id"))?;
        let roster = self.roster_around(&member).await?;
        let others: Vec<_> = roster.sharing_identity(&member).collect();
        for other in others {
            if other.standing == Standing::Member && other.member.account() == member.account()
                || other.is_listed()
            {
                return Err(taken_by(&other.member).into());
            }
            let lift = self.query("UPDATE auth_people SET is_blocked = 0 WHERE tenant = $1 AND user_id = $2");
            self.run(lift.bind(&other.member.id)).await?;
        }
        self.save_members(vec![(roster.with_id(id).cloned(), member.clone())]).await?;
        Ok(member)
    }

    /// Whoever has such an id becomes a member again, so the caller must know that it is the same person.
    pub async fn write_members(&mut self, members: &[Member]) -> Result<()> {
        const UPSERT: Values = Values {
            before: "INSERT INTO auth_people (tenant, user_id, name, name_key, email, subject, is_admin, source)",
            columns: 8,
            after: "ON CONFLICT (tenant, user_id) DO UPDATE SET name = excluded.name, name_key = excluded.name_key,
                email = excluded.email, subject = excluded.subject, is_admin = excluded.is_admin, source = excluded.source,
                is_renamed = CASE WHEN auth_people.name = excluded.name THEN auth_people.is_renamed ELSE 1 END,
                removed_at_ms = NULL, is_blocked = 0",
        };
        self.run_over(
            &UPSERT,
            members,
            |statement, Member { id, name, email, subject, admin, source, .. }| {
                let statement =
                    statement.bind(id).bind(name).bind(names::key(name)).bind(email).bind(subject);
                statement.bind(i64::from(*admin)).bind(source)
            },
        )
        .await
        .map(drop)
    }
}
