//! Whether someone whom the provider vouches for is a member.

use std::collections::HashSet;

use sqlx::{Row as _, any::AnyRow};
use tabwire_proto::auth::{Member, tenant::Provider};

use super::{
    Person, Standing, member,
    names::{self, is_plain_id},
    source,
};
use crate::{change::Change, failure::Result};

/// What a provider said of someone.
#[derive(Default)]
pub struct Identity {
    pub subject: String,
    pub name: String,
    /// In lower case. Empty unless it is verified.
    pub email: String,
    /// Its domain does not answer for the account, which may outlast the mailbox.
    pub is_private_account: bool,
    pub groups: Vec<String>,
    /// The provider kept these back, so their absence proves nothing.
    pub is_email_withheld: bool,
    pub are_groups_withheld: bool,
}

impl Identity {
    pub fn is_subject(text: &str) -> bool {
        !matches!(text, "" | "*") && is_plain_id(text) && !super::guests::is_guest_id(text)
    }
}

fn admits(provider: &Provider, email: &str, groups: &[String]) -> bool {
    let domain = email.rsplit_once('@').map(|(_, domain)| domain);
    provider.everyone
        || provider.domains.iter().any(|allowed| Some(&**allowed) == domain)
        || provider.groups.iter().any(|allowed| groups.contains(allowed))
}

pub enum Admission {
    Member(Member),
    /// Had lapsed, and is a member again.
    Returned(Member),
    /// Was a member by a domain or a group that they no longer have.
    Lapsed(String),
    Refused(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Stranger,
    Removed,
    /// Their email is bound to another subject.
    EmailTaken,
    PrivateAccount,
    /// What the provider kept back might have let them in.
    Withheld,
}

/// The listed member that someone is. `own` have their subject, and `others` only their email.
fn listed_as<'a>(
    identity: &Identity,
    trusted_email: &str,
    own: &[&'a Person],
    others: &[&'a Person],
) -> Option<&'a Person> {
    let by_subject = own.iter().filter(|person| !person.member.subject.is_empty());
    let by_binding = own.iter().filter(|_| !identity.is_private_account);
    let by_email =
        others.iter().filter(|person| !trusted_email.is_empty() && person.member.account().is_empty());
    by_subject.chain(by_binding).chain(by_email).copied().find(|person| person.is_listed())
}

impl Change {
    pub async fn admit(&mut self, provider: &Provider, identity: &Identity) -> Result<Admission> {
        let Identity { subject, groups, .. } = identity;
        // An update, to wait for a removal that is under way, which the writes below would undo.
        let lock = self.query(
            "UPDATE auth_people SET is_blocked = is_blocked WHERE tenant = $1 AND user_id IN (
                 SELECT user_id FROM auth_people WHERE tenant = $1 AND subject = $2
                 UNION SELECT user_id FROM auth_people WHERE tenant = $1 AND seen_subject = $2
                 UNION SELECT user_id FROM auth_people WHERE tenant = $1 AND email = NULLIF($3, ''))",
        );
        self.run(lock.bind(subject).bind(&identity.email)).await?;
        let like = Member {
            id: subject.clone(),
            subject: subject.clone(),
            email: identity.email.clone(),
            ..Member::default()
        };
        let roster = self.roster_around(&like).await?;
        let known: Vec<_> = roster.sharing_identity(&like).collect();
        let (own, others): (Vec<&Person>, Vec<_>) =
            known.iter().partition(|it| it.member.account() == subject);
        let with = |standing| move |person: &&&Person| person.standing == standing;

        if own.iter().any(|person| person.standing == Standing::Removed) {
            return Ok(Admission::Refused(Refusal::Removed));
        }
        let current = own.iter().filter(with(Standing::Member)).find(|person| !person.is_listed());
        let is_email_taken = current.is_none_or(|current| current.member.email != identity.email)
            && others.iter().filter(with(Standing::Member)).any(|other| !other.member.account().is_empty());
        // It is what is stored too, since a change of the provider's rules judges people by that.
        let email = if identity.is_private_account || is_email_taken { "" } else { &identity.email };

        if let Some(listed) = listed_as(identity, email, &own, &others) {
            self.note_sign_in(&listed.member.id, provider, identity).await?;
            return Ok(Admission::Member(listed.member.clone()));
        }

        // A page token may name a member by their id, so no subject may be the id of someone who was listed.
        let holder_of_id = roster.with_id(subject).filter(|holder| holder.member.source != source::PROVIDER);
        if current.is_none() {
            if others.iter().chain(&holder_of_id).any(|person| person.standing == Standing::Removed) {
                return Ok(Admission::Refused(Refusal::Removed));
            }
            if holder_of_id.is_some_and(|holder| holder.standing == Standing::Member) {
                return Ok(Admission::Refused(Refusal::Stranger));
            }
        }
        if !admits(provider, email, groups) {
            let is_undecided = identity.is_email_withheld
                && (!provider.domains.is_empty() || current.is_none())
                || identity.are_groups_withheld && !provider.groups.is_empty();
            return Ok(match current {
                _ if is_undecided => Admission::Refused(Refusal::Withheld),
                Some(current) => Admission::Lapsed(current.member.id.clone()),
                None if identity.is_private_account => Admission::Refused(Refusal::PrivateAccount),
                None if is_email_taken => Admission::Refused(Refusal::EmailTaken),
                None => Admission::Refused(Refusal::Stranger),
            });
        }

        let before = current.or_else(|| own.iter().find(with(Standing::Lapsed)));
        let id = before.map_or_else(|| roster.free_id(subject, &HashSet::new()), |it| it.member.id.clone());
        let kept = current.map(|current| &current.member).filter(|_| identity.is_email_withheld);
        let (name, email) = kept.map_or((&identity.name, email), |kept| (&kept.name, &kept.email));
        let upsert = self.query(
            "INSERT INTO auth_people (tenant, user_id, name, name_key, email, subject, is_admin, source)
             VALUES ($1, $2, $3, $4, $5, $6, 0, 'provider') ON CONFLICT (tenant, user_id) DO UPDATE
             SET name = CASE WHEN auth_people.is_renamed = 0 THEN $3 ELSE auth_people.name END,
                 name_key = CASE WHEN auth_people.is_renamed = 0 THEN $4 ELSE auth_people.name_key END,
                 email = $5, subject = $6, source = 'provider', removed_at_ms = NULL RETURNING *",
        );
        let upsert = upsert.bind(&id).bind(name).bind(names::key(name)).bind(email).bind(subject);
        let member = upsert.try_map(member).fetch_one(self.database()).await?;
        self.note_sign_in(&id, provider, identity).await?;
        Ok(if current.is_none() && before.is_some() {
            Admission::Returned(member)
        } else {
            Admission::Member(member)
        })
    }

    async fn note_sign_in(&mut self, id: &str, provider: &Provider, identity: &Identity) -> Result<()> {
        let groups: Vec<_> = identity.groups.iter().filter(|group| provider.groups.contains(group)).collect();
        let groups =
            if identity.are_groups_withheld { String::new() } else { serde_json::json!(groups).to_string() };
        let update = self.query(
            "UPDATE auth_people SET seen_subject = $3, seen_groups = COALESCE(NULLIF($4, ''), seen_groups)
             WHERE tenant = $1 AND user_id = $2",
        );
        self.run(update.bind(id).bind(&identity.subject).bind(groups)).await.map(drop)
    }

    /// Removes those whom the provider's rules no longer let in.
    pub async fn follow_rules(&mut self, provider: &Provider) -> Result<()> {
        self.lapse_unless(|member, groups| admits(provider, &member.email, groups)).await
    }

    /// A new issuer's subjects are other people. Either issuer is empty for a tenant with no provider.
    pub async fn change_issuer(&mut self, before: &str, now: &str) -> Result<()> {
        // With no issuer before, a provider's members are here only because a reset of the key cleared its settings.
        if !before.is_empty() {
            self.lapse_unless(|_, _| false).await?;
            let through_provider =
                "DELETE FROM auth_tokens WHERE tenant = $1 AND kind <> 'KIND_BEARER' AND parent_id IS NULL";
            self.run(self.query(through_provider)).await?;
        }
        let leave = self.query(
            "UPDATE auth_people SET former_issuer = $2, former_subject = COALESCE(NULLIF(seen_subject, ''), subject),
                 seen_subject = '', subject = CASE WHEN removed_at_ms IS NULL THEN subject ELSE '' END
             WHERE tenant = $1 AND $2 <> '' AND (seen_subject <> '' OR subject <> '' AND removed_at_ms IS NOT NULL)",
        );
        self.run(leave.bind(before.trim_end_matches('/'))).await?;
        let come_back = self.query(
            "UPDATE auth_people SET seen_subject = former_subject, former_issuer = ''
             WHERE tenant = $1 AND former_issuer = NULLIF($2, '')",
        );
        self.run(come_back.bind(now.trim_end_matches('/'))).await.map(drop)
    }

    async fn lapse_unless(&mut self, stays: impl Fn(&Member, &[String]) -> bool) -> Result<()> {
        let select = self.query(
            "SELECT * FROM auth_people WHERE tenant = $1 AND source = 'provider' AND removed_at_ms IS NULL",
        );
        let read = |row: AnyRow| {
            let groups: Vec<String> =
                serde_json::from_str(&row.try_get::<String, _>("seen_groups")?).unwrap_or_default();
            Ok((member(row)?, groups))
        };
        let members = select.try_map(read).fetch_all(self.database()).await?;
        let lapsed = members.iter().filter(|(member, groups)| !stays(member, groups));
        let ids: Vec<_> = lapsed.map(|(member, _)| &*member.id).collect();
        self.remove_members(&ids, Standing::Lapsed).await
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::Arc, time::Duration};

    use tabwire_platform::{grpc, keyring::Keyring, settings::Settings, sql};
    use tabwire_proto::{DEFAULT_TENANT, auth::token::Kind};
    use tabwire_testbed::Database;

    use super::*;
    use crate::{
        AuthService, Core,
        people::Entry,
        tokens::{self, By},
    };

    async fn core_on(database: &Database) -> Arc<Core> {
        let pool = sql::open(database.url(), database.folder()).await.unwrap();
        let (keyring, audit) = (Keyring::new(&"k".repeat(32)).unwrap(), grpc::in_process(Default::default()));
        AuthService::open(&Settings::default(), pool, keyring, audit).await.unwrap().0
    }

    fn someone(subject: &str, email: &str, groups: &[&str]) -> Identity {
        let groups = groups.iter().map(|&group| group.into()).collect();
        Identity {
            subject: subject.into(),
            name: "S".into(),
            email: email.into(),
            groups,
            ..Identity::default()
        }
    }

    tabwire_testbed::on_each_database! {
        async fn stricter_rules_judge_by_what_the_provider_last_vouched_for(database: &Database) {
            let strict = Provider { domains: vec!["a.test".into()], groups: vec!["g".into()], ..Provider::default() };
            let open = Provider { everyone: true, ..strict.clone() };
            let core = core_on(database).await;
            let mut change = core.begin(DEFAULT_TENANT).await.unwrap();
            for identity in [
                someone("by-email", "e@a.test", &[]),
                Identity { is_email_withheld: true, ..someone("by-email", "", &[]) },
                someone("by-group", "", &["g"]),
                Identity { are_groups_withheld: true, ..someone("by-group", "", &[]) },
                someone("lapsed", "l@a.test", &["g"]),
                someone("lapsed", "", &[]),
                Identity { is_private_account: true, ..someone("private", "p@a.test", &[]) },
            ] {
                change.admit(&open, &identity).await.unwrap();
            }
            change.follow_rules(&strict).await.unwrap();
            let select = change.query(
                "SELECT * FROM auth_people WHERE tenant = $1 AND source = 'provider' AND removed_at_ms IS NULL ORDER BY user_id",
            );
            let left = select.try_map(member).fetch_all(change.database()).await.unwrap();
            assert_eq!(left.iter().map(|member| &member.id).collect::<Vec<_>>(), ["by-email", "by-group"]);
        }
    }

    tabwire_testbed::on_each_database! {
        async fn the_first_releases_people_keep_their_standing(database: &Database) {
            let pool = sql::open(database.url(), database.folder()).await.unwrap();
            let first_release = &crate::migrations::MIGRATIONS[..2];
            sql::migrate(&pool, "auth", first_release).await.unwrap();
            for insert in [
                "INSERT INTO auth_people (tenant, user_id, name, name_key, email, subject, is_admin, source, seen_subject,
                     removed_at_ms, is_blocked) VALUES
                 ('default', 'back', 'n', 'n', 'back@a.test', 'back', 0, 'provider', 'back', 1, 1),
                 ('default', 'listed-again', 'n', 'n', 'back@a.test', '', 0, 'added', '', NULL, 0),
                 ('default', 'out', 'n', 'n', 'out@a.test', '', 0, 'added', 'out-subject', 1, 1),
                 ('default', 'bound', 'n', 'n', 'bound@a.test', '', 1, 'added', 'first', NULL, 0),
                 ('default', 'old-issuers', 'n', 'n', '', 'old-issuers', 0, 'provider', '', 1, 0)",
                "INSERT INTO auth_tokens VALUES ('default', 'client', 'KIND_CLIENT', 'd', 'bound', NULL, '', 1, NULL)",
            ] {
                sqlx::query(insert).execute(&pool).await.unwrap();
            }
            pool.close().await;

            let core = core_on(database).await;
            let mut change = core.begin(DEFAULT_TENANT).await.unwrap();
            let provider = Provider { domains: vec!["a.test".into()], ..Provider::default() };
            let mut verdict = async |subject, email| match change.admit(&provider, &someone(subject, email, &[])).await.unwrap() {
                Admission::Member(member) | Admission::Returned(member) => Ok(member.id),
                Admission::Refused(refusal) => Err(refusal),
                Admission::Lapsed(_) => Err(Refusal::Stranger),
            };
            assert_eq!(verdict("back", "back@a.test").await.unwrap(), "listed-again");
            assert_eq!(verdict("out-subject", "new@a.test").await, Err(Refusal::Removed));
            assert_eq!(verdict("second", "bound@a.test").await, Err(Refusal::EmailTaken));
            assert_eq!(verdict("first", "bound@a.test").await.unwrap(), "bound");
            assert_ne!(verdict("old-issuers", "other@a.test").await.unwrap(), "old-issuers");
            let client = tokens::find(change.database(), DEFAULT_TENANT, Kind::Client, By::Id("client")).await.unwrap();
            assert_eq!(client.unwrap().proof.account.unwrap().subject, "first");
        }
    }

    tabwire_testbed::on_each_database! {
        async fn a_long_list_lets_others_write_and_undoes_no_removal_of_theirs(database: &Database) {
            let core = core_on(database).await;
            let declare = async |admin| {
                let entry = |number| {
                    let member = Member { name: format!("m{number}"), admin, ..Member::default() };
                    (String::new(), Entry::new(member, source::DECLARED).unwrap())
                };
                let mut change = core.begin_revision(DEFAULT_TENANT, "").await.unwrap();
                let declaration = change.declare_members(source::DECLARED, (0..700).map(entry).collect()).await;
                (change, declaration.unwrap())
            };
            let (change, declaration) = declare(false).await;
            core.finish_declaring(change, "", vec![declaration]).await.unwrap();

            let (change, declaration) = declare(true).await;
            change.commit_part().await.unwrap();
            let mut removal = core.begin_revision(DEFAULT_TENANT, "").await.unwrap();
            let last = removal.known_member("m699").await.unwrap();
            assert!(!last.admin, "the first batch was the whole list");
            removal.block_member(&last).await.unwrap();
            core.finish_declaring(removal, "", vec![declaration]).await.unwrap();

            let count = "SELECT COUNT(*), COUNT(NULLIF(is_admin, 0)) FROM auth_people WHERE removed_at_ms IS NULL";
            assert_eq!(sqlx::query_as::<_, (i64, i64)>(count).fetch_one(&core.pool).await.unwrap(), (699, 699));
        }
    }

    tabwire_testbed::on_each_database! {
        async fn a_sign_in_does_not_undo_a_removal_that_is_under_way(database: &Database) {
            let core = core_on(database).await;
            let gets_in = async || {
                let identity = someone("s", "", &[]);
                let mut change = core.begin(DEFAULT_TENANT).await.unwrap();
                let admission = change.admit(&Provider { everyone: true, ..Provider::default() }, &identity).await;
                change.commit().await.unwrap();
                matches!(admission.unwrap(), Admission::Member(_))
            };
            assert!(gets_in().await);

            let mut removal = core.begin(DEFAULT_TENANT).await.unwrap();
            let member = removal.known_member("s").await.unwrap();
            removal.block_member(&member).await.unwrap();
            let finish = async {
                tokio::time::sleep(Duration::from_millis(300)).await;
                removal.commit().await.unwrap();
            };
            assert!(!tokio::join!(gets_in(), finish).0);
        }
    }
}
