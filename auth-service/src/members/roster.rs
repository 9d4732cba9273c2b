//! Everyone who is or was a member, and which of them an administrator or a file means. Nothing here does I/O.

use std::collections::{HashMap, HashSet};

use tabwire_ids::UserId;
use tabwire_proto::auth;

use crate::{
    error::{Error, Result},
    model::{Member, Source, names},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Active,
    /// A file or the provider no longer has them, and may bring them back.
    Lapsed,
    /// By an administrator. Only restoring them undoes it.
    Removed,
}

/// Their row outlasts their membership, so that nobody else gets their id.
#[derive(Clone)]
pub struct Person {
    pub member: Member,
    pub standing: Standing,
}

impl Person {
    pub fn is_active(&self) -> bool {
        self.standing == Standing::Active
    }

    pub fn is_lapsed(&self) -> bool {
        self.standing == Standing::Lapsed
    }

    pub fn is_removed(&self) -> bool {
        self.standing == Standing::Removed
    }

    /// A member by someone's choice, and not by the provider's rules.
    pub fn is_listed(&self) -> bool {
        self.is_active() && self.member.source != Source::Provider
    }

    /// Whether writing `new` would change nothing.
    pub fn is_already(&self, new: &Member) -> bool {
        self.is_active()
            && self.member == Member { bound_subject: self.member.bound_subject.clone(), ..new.clone() }
    }

    /// Whether `other` has another account, or else another email.
    fn conflicts_with(&self, other: &Member) -> bool {
        match (self.member.account(), &other.subject) {
            (Some(account), Some(subject)) => account != subject,
            _ => self.member.email.is_some() && other.email.is_some() && self.member.email != other.email,
        }
    }
}

/// Someone as an administrator or a file describes them.
pub struct Entry {
    pub member: Member,
    /// Otherwise the id was made from the name, and gives way if it is taken.
    pub has_id: bool,
    /// Otherwise the name was made from the email or the id.
    pub has_name: bool,
}

impl Entry {
    pub fn parse(given: &auth::Member, source: Source) -> Result<Self> {
        Ok(Self {
            member: Member::parse(given, source)?,
            has_id: !given.id.trim().is_empty(),
            has_name: !given.name.trim().is_empty(),
        })
    }
}

/// Positions in the roster, by the value of one field.
type Index = HashMap<String, Vec<usize>>;

fn index(people: &[Person], field: impl Fn(&Member) -> Option<String>) -> Index {
    let mut index = Index::new();
    for (position, person) in people.iter().enumerate() {
        if let Some(value) = field(&person.member) {
            index.entry(value).or_default().push(position);
        }
    }
    index
}

/// Some or all of a tenant's people, in the order of their ids. No lookup scans them.
pub struct Roster {
    people: Vec<Person>,
    ids: Index,
    accounts: Index,
    emails: Index,
    names: Index,
}

impl Roster {
    pub fn new(mut people: Vec<Person>) -> Self {
        people.sort_by(|one, other| one.member.id.cmp(&other.member.id));
        Self {
            ids: index(&people, |member| Some(member.id.to_string())),
            accounts: index(&people, |member| member.account().map(String::from)),
            emails: index(&people, |member| member.email.clone()),
            names: index(&people, |member| Some(names::key(&member.name))),
            people,
        }
    }

    pub fn people(&self) -> &[Person] {
        &self.people
    }

    pub fn with_id(&self, id: &str) -> Option<&Person> {
        self.find(&self.ids, Some(id)).next()
    }

    /// Those who have this account, and then those who have this email.
    pub fn with_identity(
        &self,
        account: Option<&str>,
        email: Option<&str>,
    ) -> impl Iterator<Item = &Person> + use<'_> {
        self.find(&self.accounts, account).chain(self.find(&self.emails, email))
    }

    pub fn sharing_identity(&self, member: &Member) -> impl Iterator<Item = &Person> + use<'_> {
        self.with_identity(member.account(), member.email.as_deref())
    }

    /// The person whose removal would be undone if `new` were written over `old`.
    pub fn removal_against<'a>(&'a self, new: &Member, old: Option<&'a Person>) -> Option<&'a Person> {
        if old.is_some_and(Person::is_removed) {
            return old;
        }
        let gained = |field: fn(&Member) -> Option<&str>| {
            if old.is_some_and(|old| field(&old.member) == field(new)) { None } else { field(new) }
        };
        self.with_identity(gained(Member::account), gained(|member| member.email.as_deref()))
            .find(|person| person.is_removed())
    }

    /// Who has the entry's id, or else its subject or its email.
    pub fn identify(&self, entry: &Entry) -> Result<Option<&Person>> {
        let wanted = &entry.member;
        if entry.has_id {
            let holder = self.with_id(&wanted.id);
            if holder.is_some_and(|holder| holder.is_lapsed() && !self.is_same_person(holder, wanted)) {
                let id = wanted.id.as_str();
                return Err(Error::already_exists(format!(
                    "the id {id:?} was someone else's; choose another"
                )));
            }
            return Ok(holder);
        }
        // An address may have gone to a successor since, so only a subject brings back someone who lapsed.
        let by_email = self.find(&self.emails, wanted.email.as_deref()).filter(|person| !person.is_lapsed());
        let found = self.find(&self.accounts, wanted.subject.as_deref()).chain(by_email);
        // The listed come first, then the removed, then the provider's members, then the lapsed.
        let rank = |person: &&Person| (!person.is_listed(), person.is_lapsed(), person.is_active());
        Ok(found.filter(|person| !person.conflicts_with(wanted)).min_by_key(rank))
    }

    /// Who has the entry's name. An entry with an email or a subject has no namesake: a match by name would give
    /// that identity someone else's id, tokens and history.
    pub fn namesake(&self, entry: &Entry, matched: &HashSet<&UserId>) -> Result<Option<&Person>> {
        let wanted = &entry.member;
        if wanted.has_identity() {
            return Ok(None);
        }
        let is_from_same_file =
            |person: &Person| wanted.source != Source::Added && person.member.source == wanted.source;
        let by_id = [&*wanted.name, &*wanted.id].into_iter().filter_map(|id| self.with_id(id));
        // A name that a provider passed on is the person's own choice.
        let by_name = self
            .find(&self.names, Some(&names::key(&wanted.name)))
            .filter(|person| person.member.source != Source::Provider);
        let mut found: Vec<_> = by_id
            .chain(by_name)
            .filter(|person| !matched.contains(&person.member.id))
            .filter(|person| person.is_active() || person.is_removed() && is_from_same_file(person))
            .collect();
        let rank = |person: &Person| {
            (!is_from_same_file(person), !person.is_active(), *person.member.id != wanted.name)
        };
        let best = found.iter().map(|person| rank(person)).min();
        found.retain(|person| Some(rank(person)) == best);
        found.sort_by_key(|person| &person.member.id);
        found.dedup_by_key(|person| &person.member.id);
        if found.len() > 1 {
            return Err(ambiguous(&wanted.name, &found));
        }
        Ok(found.pop())
    }

    /// `preferred`, unless that is or was someone's. `also_taken` are ids that are not in the roster yet.
    pub fn free_id(&self, preferred: &str, also_taken: &HashSet<UserId>) -> UserId {
        let mut id = UserId::new(preferred);
        while self.with_id(&id).is_some() || also_taken.contains(&id) {
            id = names::with_random_suffix(preferred);
        }
        id
    }

    /// They share an identity and differ in none, or neither has one.
    fn is_same_person(&self, person: &Person, other: &Member) -> bool {
        let shares_identity = self.sharing_identity(other).any(|it| it.member.id == person.member.id);
        shares_identity && !person.conflicts_with(other)
            || !person.member.has_identity() && !other.has_identity()
    }

    fn find<'a>(&'a self, index: &'a Index, key: Option<&str>) -> impl Iterator<Item = &'a Person> + use<'a> {
        key.and_then(|key| index.get(key)).into_iter().flatten().map(|&position| &self.people[position])
    }
}

pub fn ambiguous(user: &str, people: &[&Person]) -> Error {
    let ids: Vec<_> = people.iter().take(10).map(|person| person.member.id.as_str()).collect();
    Error::precondition(format!("{user:?} could be any of {}; give the id", ids.join(", ")))
}

pub fn taken_by(other: &Member) -> Error {
    Error::already_exists(format!("the member {:?} has this email or subject already", other.id.as_str()))
}

pub fn was_removed(person: &Person) -> Error {
    Error::precondition(format!(
        "this is the id, email or subject of {:?}, whom an administrator removed; restore that member to let them back in",
        person.member.id.as_str()
    ))
}
