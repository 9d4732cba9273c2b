//! Whether someone who has signed in at the provider is a member.

use std::collections::HashSet;

use tabwire_ids::{TenantId, UserId};
use tabwire_proto::{audit::Kind, auth::tenant::Provider};

use super::{
    roster::{Person, Roster, Standing},
    table::{self, Lookup},
};
use crate::{
    error::Result,
    model::{Identity, Member, Source, names},
    store::{Store, Transaction, read},
};

/// The audit log's actor for what follows from the provider's answers.
pub const PROVIDER_ACTOR: &str = "(provider)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotAMember,
    Removed,
    /// Their email is bound to another subject.
    EmailTaken,
    PrivateAccount,
    /// The claims that the provider did not send might have let them in.
    Withheld,
}

enum Decision {
    Listed(Member),
    /// The provider's rules let them in.
    Allowed {
        id: UserId,
        name: String,
        email: Option<String>,
        had_lapsed: bool,
    },
    /// They were a member by a domain or a group that they no longer have.
    Lapsed(UserId),
    Refused(Refusal),
}

/// Decides by the provider's latest answer, and stores what it said.
pub async fn admit(
    store: &Store,
    tenant: &TenantId,
    provider: &Provider,
    identity: &Identity,
) -> Result<Result<Member, Refusal>> {
    let mut tx = store.begin(tenant).await?;
    let mut decision = decide(&lock_roster(&mut tx, identity).await?, provider, identity);
    if matches!(decision, Decision::Allowed { had_lapsed: true, .. } | Decision::Lapsed(_)) {
        // The other services must learn of this, so start again as a revision.
        drop(tx);
        tx = store.begin_revision(tenant, PROVIDER_ACTOR).await?;
        decision = decide(&lock_roster(&mut tx, identity).await?, provider, identity);
    }
    let verdict = match decision {
        Decision::Listed(member) => Ok(member),
        Decision::Allowed { id, name, email, had_lapsed } => {
            if had_lapsed {
                tx.record(Kind::Admin, "member_restored", Some(&id), "");
            }
            Ok(upsert(&mut tx, &id, &name, email.as_deref(), &identity.subject).await?)
        }
        Decision::Lapsed(id) => {
            table::remove(&mut tx, &[id], Standing::Lapsed).await?;
            Err(Refusal::NotAMember)
        }
        Decision::Refused(refusal) => Err(refusal),
    };
    if let Ok(member) = &verdict {
        bind(&mut tx, &member.id, provider, identity).await?;
    }
    tx.commit().await?;
    Ok(verdict)
}

pub(super) fn rules_allow(provider: &Provider, email: Option<&str>, groups: &[String]) -> bool {
    let domain = email.and_then(|email| email.rsplit_once('@')).map(|(_, domain)| domain);
    provider.everyone
        || provider.domains.iter().any(|allowed| Some(&**allowed) == domain)
        || provider.groups.iter().any(|allowed| groups.contains(allowed))
}

fn decide(roster: &Roster, provider: &Provider, identity: &Identity) -> Decision {
    let subject = &*identity.subject;
    let (same_subject, same_email_only): (Vec<&Person>, Vec<&Person>) = roster
        .with_identity(Some(subject), identity.email.as_deref())
        .partition(|person| person.member.account() == Some(subject));
    if same_subject.iter().any(|person| person.is_removed()) {
        return Decision::Refused(Refusal::Removed);
    }
    // The member that the provider's rules made of them earlier.
    let current = same_subject.iter().find(|it| it.is_active() && !it.is_listed()).map(|it| &it.member);
    let is_email_taken = current.is_none_or(|current| current.email != identity.email)
        && same_email_only.iter().any(|other| other.is_active() && other.member.account().is_some());
    // Only a trusted email is stored, since a change of the provider's rules judges people by the stored one.
    let email = if identity.is_private_account || is_email_taken { None } else { identity.email.clone() };

    let by_subject = same_subject.iter().filter(|person| person.member.subject.is_some());
    let by_binding = same_subject.iter().filter(|_| !identity.is_private_account);
    let by_email =
        same_email_only.iter().filter(|person| email.is_some() && person.member.account().is_none());
    if let Some(listed) = by_subject.chain(by_binding).chain(by_email).find(|person| person.is_listed()) {
        return Decision::Listed(listed.member.clone());
    }

    if current.is_none() {
        // A page token may name a member by their id, so no subject may be the id of someone who was listed.
        let holder_of_id = roster.with_id(subject).filter(|holder| holder.member.source != Source::Provider);
        if same_email_only.iter().chain(&holder_of_id).any(|person| person.is_removed()) {
            return Decision::Refused(Refusal::Removed);
        }
        if holder_of_id.is_some_and(Person::is_active) {
            return Decision::Refused(Refusal::NotAMember);
        }
    }
    if !rules_allow(provider, email.as_deref(), &identity.groups) {
        let is_undecided = identity.is_email_withheld && (!provider.domains.is_empty() || current.is_none())
            || identity.are_groups_withheld && !provider.groups.is_empty();
        return match current {
            _ if is_undecided => Decision::Refused(Refusal::Withheld),
            Some(current) => Decision::Lapsed(current.id.clone()),
            None if identity.is_private_account => Decision::Refused(Refusal::PrivateAccount),
            None if is_email_taken => Decision::Refused(Refusal::EmailTaken),
            None => Decision::Refused(Refusal::NotAMember),
        };
    }

    let (id, had_lapsed) = match (current, same_subject.iter().find(|person| person.is_lapsed())) {
        (Some(current), _) => (current.id.clone(), false),
        (None, Some(lapsed)) => (lapsed.member.id.clone(), true),
        (None, None) => (roster.free_id(subject, &HashSet::new()), false),
    };
    match current {
        Some(current) if identity.is_email_withheld => {
            Decision::Allowed { id, name: current.name.clone(), email: current.email.clone(), had_lapsed }
        }
        _ => Decision::Allowed { id, name: identity.name.clone(), email, had_lapsed },
    }
}

/// Locks their rows first, to wait for a removal that is under way, which the sign-in would otherwise undo.
async fn lock_roster(tx: &mut Transaction, identity: &Identity) -> Result<Roster> {
    let subject = &*identity.subject;
    let email = identity.email.as_deref();
    let lock = tx.query(
        "UPDATE auth_people SET is_blocked = is_blocked WHERE tenant = $1 AND user_id IN (
             SELECT user_id FROM auth_people WHERE tenant = $1 AND subject = $2
             UNION SELECT user_id FROM auth_people WHERE tenant = $1 AND seen_subject = $2
             UNION SELECT user_id FROM auth_people WHERE tenant = $1 AND email = NULLIF($3, ''))",
    );
    tx.execute(lock.bind(subject).bind(email.unwrap_or_default())).await?;
    table::roster(tx, Lookup { id: subject, name: None, email, account: Some(subject) }).await
}

/// A name that an administrator chose stays.
async fn upsert(
    tx: &mut Transaction,
    id: &UserId,
    name: &str,
    email: Option<&str>,
    subject: &str,
) -> Result<Member> {
    let upsert = tx.query(
        "INSERT INTO auth_people (tenant, user_id, name, name_key, email, subject, is_admin, source)
         VALUES ($1, $2, $3, $4, $5, $6, 0, 'provider') ON CONFLICT (tenant, user_id) DO UPDATE
         SET name = CASE WHEN auth_people.is_renamed = 0 THEN $3 ELSE auth_people.name END,
             name_key = CASE WHEN auth_people.is_renamed = 0 THEN $4 ELSE auth_people.name_key END,
             email = $5, subject = $6, source = 'provider', removed_at_ms = NULL RETURNING *",
    );
    let upsert = upsert.bind(id.as_str()).bind(name).bind(names::key(name));
    let upsert = upsert.bind(email.unwrap_or_default()).bind(subject);
    Ok(upsert.try_map(read::member).fetch_one(tx.connection()).await?)
}

/// Binds the member to this subject, and stores those of their groups that the rules name.
async fn bind(tx: &mut Transaction, id: &UserId, provider: &Provider, identity: &Identity) -> Result<()> {
    let groups: Vec<_> = identity.groups.iter().filter(|group| provider.groups.contains(group)).collect();
    let groups =
        if identity.are_groups_withheld { String::new() } else { serde_json::json!(groups).to_string() };
    let update = tx.query(
        "UPDATE auth_people SET seen_subject = $3, seen_groups = COALESCE(NULLIF($4, ''), seen_groups)
         WHERE tenant = $1 AND user_id = $2",
    );
    tx.execute(update.bind(id.as_str()).bind(&identity.subject).bind(groups)).await.map(drop)
}
