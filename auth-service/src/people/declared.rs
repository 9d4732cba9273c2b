//! Members as a file lists them. The whole list is checked first, and then written in batches, since on
//! SQLite every other tenant's writes wait for each transaction.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use sqlx::Row as _;
use tabwire_proto::auth::Member;
use tokio::time::{Instant, sleep};

use super::{
    names,
    roster::{Entry, Person, Roster, Standing, taken_by},
    source,
};
use crate::{
    Core,
    change::Change,
    failure::{Failure, Result},
};

const BATCH: usize = 500;
/// SQLite's other processes look for the lock every 100 ms.
const MIN_PAUSE: Duration = Duration::from_millis(120);

/// Each with its place in the file.
pub type Entries = Vec<(String, Entry)>;

/// One tenant's list, and what is left to write of it.
pub struct Declaration {
    pub tenant: String,
    source: &'static str,
    entries: Entries,
    /// The ids of those who stay out, since an administrator removed them.
    pub kept_out: Vec<String>,
    gone: Vec<String>,
    changes: Vec<(Option<Person>, Member)>,
    /// Unless someone else has changed it, the tenant's revision is one of these.
    revisions: [i64; 2],
}

impl Declaration {
    pub fn is_written(&self) -> bool {
        self.gone.is_empty() && self.changes.is_empty()
    }
}

impl Core {
    /// Commits `change`, and writes what it left of these lists.
    pub async fn finish_declaring(
        self: &Arc<Self>,
        mut change: Change,
        actor: &str,
        declarations: Vec<Declaration>,
    ) -> Result<()> {
        let mut began = Instant::now();
        for mut declaration in declarations {
            while !declaration.is_written() {
                change.commit_part().await?;
                sleep(began.elapsed().max(MIN_PAUSE)).await;
                change = self.begin_revision(&declaration.tenant, actor).await?;
                began = Instant::now();
                let revision = self.tenant(change.database(), &declaration.tenant).await?.revision;
                if declaration.revisions.contains(&(revision as i64)) {
                    change.write_batch(&mut declaration).await?;
                } else {
                    // The plan could undo what an administrator has just done.
                    declaration = change.declare_members(declaration.source, declaration.entries).await?;
                }
            }
        }
        change.commit().await
    }
}

impl Change {
    /// Begins to make `entries` the only members from `source`. [`Core::finish_declaring`] does the rest.
    pub async fn declare_members(&mut self, source: &'static str, entries: Entries) -> Result<Declaration> {
        let roster = self.whole_roster().await?;
        let mut declaration = plan(&roster, self.tenant.clone(), source, entries)?;
        // These cannot wait, or the provider's new rules might remove them first.
        let is_providers = |old: &Person| old.member.source == source::PROVIDER;
        let listed = declaration.changes.extract_if(.., |(old, _)| old.as_ref().is_some_and(is_providers));
        let listed: Vec<_> = listed.collect();
        self.save_members(listed).await?;
        self.write_batch(&mut declaration).await?;
        Ok(declaration)
    }

    async fn write_batch(
        &mut self,
        Declaration { gone, changes, revisions, .. }: &mut Declaration,
    ) -> Result<()> {
        let room = BATCH.saturating_sub(self.record_count());
        let gone: Vec<_> = gone.drain(..room.min(gone.len())).collect();
        let changes = changes.drain(..(room - gone.len()).min(changes.len())).collect();
        let ids: Vec<_> = gone.iter().map(String::as_str).collect();
        self.remove_members(&ids, Standing::Lapsed).await?;
        self.save_members(changes).await?;
        let select = self.query(
            "SELECT auth_tenants.revision, auth_revision.revision FROM auth_tenants, auth_revision WHERE tenant = $1",
        );
        let row = select.fetch_one(self.database()).await?;
        *revisions = [row.try_get(0)?, row.try_get(1)?];
        Ok(())
    }
}

fn plan(roster: &Roster, tenant: String, source: &'static str, entries: Entries) -> Result<Declaration> {
    refuse_repeats(&entries)?;
    let known = recognise(roster, &entries)?;
    let given_ids = entries.iter().filter(|(_, entry)| entry.has_id);
    let mut new_ids: HashSet<_> = given_ids.map(|(_, entry)| entry.member.id.clone()).collect();
    let (mut places, mut changes, mut kept_out) = (Vec::new(), Vec::new(), Vec::new());
    for ((place, Entry { member, has_id }), old) in entries.iter().zip(known) {
        let mut member = member.clone();
        let removed = old.filter(|old| old.standing == Standing::Removed);
        if let Some(removed) = removed.or_else(|| roster.removed_as(&member, old.map(|old| &old.member))) {
            kept_out.push(removed.member.id.clone());
            continue;
        }
        if let Some(old) = old {
            member.id.clone_from(&old.member.id);
            // The members file has no way to name administrators, so it does not unmake them.
            member.admin |= source == source::FILE && old.member.admin;
        } else if !has_id {
            member.id = roster.free_id(&member.id, &new_ids);
            new_ids.insert(member.id.clone());
        }
        places.push(place);
        changes.push((old, member));
    }

    let declared: HashSet<_> = changes.iter().map(|(_, member)| &*member.id).collect();
    let others = roster.people.iter().filter(|it| it.is_listed() && !declared.contains(&*it.member.id));
    let (gone, staying): (Vec<_>, Vec<_>) = others.map(|it| &it.member).partition(|it| it.source == source);
    let mut holders: HashMap<_, _> =
        staying.into_iter().flat_map(|member| identities(member).map(move |it| (it, member))).collect();
    for (place, (_, member)) in places.iter().zip(&changes) {
        if let Some(other) = identities(member).find_map(|identity| holders.insert(identity, member)) {
            return Err(Failure(taken_by(other)).at(place));
        }
    }
    let gone = gone.into_iter().map(|member| member.id.clone()).collect();
    changes.retain(|(old, new)| !old.is_some_and(|old| old.is_already(new)));
    let changes = changes.into_iter().map(|(old, new)| (old.cloned(), new)).collect();
    Ok(Declaration { tenant, source, entries, kept_out, gone, changes, revisions: [0; 2] })
}

fn identities(member: &Member) -> impl Iterator<Item = (&'static str, &str)> {
    [("email", &*member.email), ("subject", &*member.subject)]
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
}

fn refuse_repeats(entries: &Entries) -> Result<()> {
    let mut seen = HashSet::new();
    for (place, Entry { member, has_id }) in entries {
        let id = has_id.then(|| ("id", member.id.clone()));
        let mut keys: Vec<_> =
            id.into_iter().chain(identities(member).map(|(field, it)| (field, it.into()))).collect();
        if keys.is_empty() {
            keys.push(("name", names::key(&member.name)));
        }
        if let Some((field, value)) = keys.into_iter().find(|key| !seen.insert(key.clone())) {
            return Err(Failure::invalid(format!("the {field} {value:?} is there twice")).at(place));
        }
    }
    Ok(())
}

/// Who each entry is. An id is surer than a subject or an email, and those are surer than a name.
fn recognise<'a>(roster: &'a Roster, entries: &Entries) -> Result<Vec<Option<&'a Person>>> {
    enum By {
        Id,
        Identity,
        Name,
    }
    let (mut known, mut spoken_for) = (vec![None; entries.len()], HashSet::new());
    for by in [By::Id, By::Identity, By::Name] {
        for ((place, entry), known) in entries.iter().zip(&mut known).filter(|(_, known)| known.is_none()) {
            let found = match (&by, entry.has_id) {
                (By::Id, true) | (By::Identity, false) => roster.identify(entry),
                (By::Name, false) => roster.namesake(entry, &spoken_for),
                _ => continue,
            };
            let found = found.map_err(|failure| failure.at(place))?;
            *known = found.filter(|person| spoken_for.insert(&*person.member.id));
        }
    }
    Ok(known)
}
