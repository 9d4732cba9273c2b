//! What must be written to make a file's list the only members from that file. Nothing here does I/O.

use std::collections::{HashMap, HashSet};

use tabwire_ids::UserId;

use super::{
    roster::{Entry, Person, Roster, taken_by},
    table::Update,
};
use crate::{
    error::{Error, Result},
    model::{Member, Source, names},
};

/// Each with its location in the file, for errors.
pub type Entries = Vec<(String, Entry)>;

pub struct Plan {
    pub updates: Vec<Update>,
    /// Those whom the file no longer lists.
    pub dropped: Vec<UserId>,
    /// Those whom it lists, and who stay out because an administrator removed them.
    pub kept_out: Vec<UserId>,
}

impl Plan {
    pub fn new(roster: &Roster, source: Source, entries: &Entries) -> Result<Self> {
        refuse_repeats(entries)?;
        let given_ids = entries.iter().filter(|(_, entry)| entry.has_id);
        let mut new_ids: HashSet<_> = given_ids.map(|(_, entry)| entry.member.id.clone()).collect();
        let mut listed = Vec::new();
        let mut kept_out = Vec::new();
        for ((location, entry), old) in entries.iter().zip(match_entries(roster, entries)?) {
            let mut new = entry.member.clone();
            if let Some(removed) = roster.removal_against(&new, old) {
                kept_out.push(removed.member.id.clone());
                continue;
            }
            if let Some(old) = old {
                new.id = old.member.id.clone();
                // The members file has no way to name administrators, so it demotes none.
                new.is_admin |= source == Source::MembersFile && old.member.is_admin;
            } else if !entry.has_id {
                new.id = roster.free_id(&new.id, &new_ids);
                new_ids.insert(new.id.clone());
            }
            listed.push((location, Update { old: old.cloned(), new }));
        }

        let listed_ids: HashSet<_> = listed.iter().map(|(_, update)| &update.new.id).collect();
        let others =
            roster.people().iter().filter(|it| it.is_listed() && !listed_ids.contains(&it.member.id));
        let (dropped, staying): (Vec<_>, Vec<_>) =
            others.map(|it| &it.member).partition(|it| it.source == source);
        let mut holders: HashMap<_, _> =
            staying.into_iter().flat_map(|member| identities(member).map(move |it| (it, member))).collect();
        for (location, Update { new, .. }) in &listed {
            if let Some(other) = identities(new).find_map(|identity| holders.insert(identity, new)) {
                return Err(taken_by(other).at(location));
            }
        }

        let dropped = dropped.into_iter().map(|member| member.id.clone()).collect();
        let is_change = |Update { old, new }: &Update| !old.as_ref().is_some_and(|old| old.is_already(new));
        let updates = listed.into_iter().map(|(_, update)| update).filter(is_change).collect();
        Ok(Self { updates, dropped, kept_out })
    }
}

/// The name and the value of each identifying field that it has.
fn identities(member: &Member) -> impl Iterator<Item = (&'static str, &str)> {
    let fields = [("email", &member.email), ("subject", &member.subject)];
    fields.into_iter().filter_map(|(field, value)| Some((field, value.as_deref()?)))
}

fn refuse_repeats(entries: &Entries) -> Result<()> {
    let mut seen = HashSet::new();
    for (location, Entry { member, has_id, .. }) in entries {
        let mut keys = Vec::new();
        if *has_id {
            keys.push(("id", member.id.to_string()));
        }
        keys.extend(identities(member).map(|(field, value)| (field, value.to_owned())));
        if keys.is_empty() {
            keys.push(("name", names::key(&member.name)));
        }
        if let Some((field, value)) = keys.into_iter().find(|key| !seen.insert(key.clone())) {
            return Err(Error::invalid(format!("the {field} {value:?} is there twice")).at(location));
        }
    }
    Ok(())
}

/// Who each entry is. An id is surer than a subject or an email, and those are surer than a name.
fn match_entries<'a>(roster: &'a Roster, entries: &Entries) -> Result<Vec<Option<&'a Person>>> {
    enum By {
        Id,
        Identity,
        Name,
    }
    let mut people = vec![None; entries.len()];
    let mut matched = HashSet::new();
    for by in [By::Id, By::Identity, By::Name] {
        for ((location, entry), person) in entries.iter().zip(&mut people).filter(|(_, it)| it.is_none()) {
            let found = match (&by, entry.has_id) {
                (By::Id, true) | (By::Identity, false) => roster.identify(entry),
                (By::Name, false) => roster.namesake(entry, &matched),
                _ => continue,
            };
            if let Some(found) = found.map_err(|error| error.at(location))?
                && matched.insert(&found.member.id)
            {
                *person = Some(found);
            }
        }
    }
    Ok(people)
}
