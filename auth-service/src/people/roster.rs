//! Everyone who is or was a member, and which of them an administrator means.

use std::collections::{HashMap, HashSet};

use sqlx::{Row as _, any::AnyRow};
use tabwire_platform::sql::number;
use tabwire_proto::auth::Member;
use tonic::Status;

use super::{check, member, names, source};
use crate::{change::Change, failure::Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Member,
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

pub fn person(row: AnyRow) -> sqlx::Result<Person> {
    let standing = match (row.try_get::<Option<i64>, _>("removed_at_ms")?, number(&row, "is_blocked")?) {
        (None, _) => Standing::Member,
        (Some(_), 0) => Standing::Lapsed,
        (Some(_), _) => Standing::Removed,
    };
    Ok(Person { member: member(row)?, standing })
}

impl Person {
    /// A member by someone's choice, and not by the provider's rules.
    pub fn is_listed(&self) -> bool {
        self.standing == Standing::Member && self.member.source != source::PROVIDER
    }

    /// Whether writing `new` would change nothing.
    pub fn is_already(&self, new: &Member) -> bool {
        self.standing == Standing::Member
            && self.member == Member { seen_subject: self.member.seen_subject.clone(), ..new.clone() }
    }

    /// Whether `other` has another account, or else another email.
    fn differs_from(&self, other: &Member) -> bool {
        match (self.member.account(), &*other.subject) {
            ("", _) | (_, "") => {
                !self.member.email.is_empty() && !other.email.is_empty() && self.member.email != other.email
            }
            (own, others) => own != others,
        }
    }
}

/// Someone as an administrator or a file describes them.
pub struct Entry {
    pub member: Member,
    /// Otherwise it was made from the name, and is only a wish.
    pub has_id: bool,
}

impl Entry {
    pub fn new(given: Member, source: &str) -> Result<Self> {
        let has_id = !given.id.trim().is_empty();
        Ok(Self { member: Member { source: source.into(), ..check(given)? }, has_id })
    }

    fn is_only_a_name(&self) -> bool {
        self.member.email.is_empty() && self.member.subject.is_empty()
    }
}

/// Positions in the roster, by a field that is not empty.
struct Index(HashMap<String, Vec<usize>>);

impl Index {
    fn new(people: &[Person], field: impl Fn(&Member) -> String) -> Self {
        let mut index = HashMap::<_, Vec<_>>::new();
        for (position, person) in people.iter().enumerate() {
            index.entry(field(&person.member)).or_default().push(position);
        }
        index.remove("");
        Self(index)
    }
}

pub struct Roster {
    pub people: Vec<Person>,
    ids: Index,
    accounts: Index,
    emails: Index,
    names: Index,
}

impl Change {
    pub async fn whole_roster(&mut self) -> Result<Roster> {
        let select = self.query("SELECT * FROM auth_people WHERE tenant = $1 AND source <> 'guest'");
        Ok(Roster::new(select.try_map(person).fetch_all(self.database()).await?))
    }

    /// Only those who have something in common with `member`.
    pub async fn roster_around(&mut self, member: &Member) -> Result<Roster> {
        // With OR in place of UNION, SQLite reads the whole tenant.
        let select = self.query(
            "SELECT * FROM auth_people WHERE tenant = $1 AND user_id IN ($2, $3)
             UNION SELECT * FROM auth_people WHERE tenant = $1 AND name_key = NULLIF($4, '')
             UNION SELECT * FROM auth_people WHERE tenant = $1 AND email = NULLIF($5, '')
             UNION SELECT * FROM auth_people WHERE tenant = $1 AND subject = NULLIF($6, '')
             UNION SELECT * FROM auth_people WHERE tenant = $1 AND seen_subject = NULLIF($6, '')",
        );
        let select = select.bind(&member.id).bind(&member.name).bind(names::key(&member.name));
        let select = select.bind(&member.email).bind(member.account()).try_map(person);
        Ok(Roster::new(select.fetch_all(self.database()).await?))
    }
}

impl Roster {
    fn new(mut people: Vec<Person>) -> Self {
        people.sort_by(|one, other| one.member.id.cmp(&other.member.id));
        Self {
            ids: Index::new(&people, |member| member.id.clone()),
            accounts: Index::new(&people, |member| member.account().into()),
            emails: Index::new(&people, |member| member.email.clone()),
            names: Index::new(&people, |member| names::key(&member.name)),
            people,
        }
    }

    fn find<'a>(&'a self, index: &'a Index, key: &str) -> impl Iterator<Item = &'a Person> + use<'a> {
        index.0.get(key).into_iter().flatten().map(|&position| &self.people[position])
    }

    pub fn with_id(&self, id: &str) -> Option<&Person> {
        self.find(&self.ids, id).next()
    }

    /// Those who have this one's account or email.
    pub fn sharing_identity(&self, member: &Member) -> impl Iterator<Item = &Person> + use<'_> {
        self.find(&self.accounts, member.account()).chain(self.find(&self.emails, &member.email))
    }

    /// The person whose removal would be undone if `new` were written over `old`.
    pub fn removed_as(&self, new: &Member, old: Option<&Member>) -> Option<&Person> {
        let gained =
            |field: fn(&Member) -> &str| if old.map(field) == Some(field(new)) { "" } else { field(new) };
        let by_account = self.find(&self.accounts, gained(Member::account));
        let by_email = self.find(&self.emails, gained(|member| &member.email));
        by_account.chain(by_email).find(|person| person.standing == Standing::Removed)
    }

    /// Who has the entry's id, or else its subject or its email.
    pub fn identify(&self, entry: &Entry) -> Result<Option<&Person>> {
        let wanted = &entry.member;
        if entry.has_id {
            let holder = self.with_id(&wanted.id);
            let is_someone_else = |holder: &&Person| {
                let has_identity = !holder.member.email.is_empty() || !holder.member.account().is_empty();
                let is_same = self.sharing_identity(wanted).any(|it| it.member.id == wanted.id);
                holder.standing == Standing::Lapsed
                    && (holder.differs_from(wanted) || !is_same && (has_identity || !entry.is_only_a_name()))
            };
            if holder.filter(is_someone_else).is_some() {
                let advice = format!("the id {:?} was someone else's; choose another", wanted.id);
                return Err(Status::already_exists(advice).into());
            }
            return Ok(holder);
        }
        // An address may have gone to a successor since, so only a subject brings back someone who lapsed.
        let by_email = self.find(&self.emails, &wanted.email).filter(|it| it.standing != Standing::Lapsed);
        let found = self.find(&self.accounts, &wanted.subject).chain(by_email);
        let rank = |it: &&Person| {
            (!it.is_listed(), it.standing == Standing::Lapsed, it.standing == Standing::Member)
        };
        Ok(found.filter(|person| !person.differs_from(wanted)).min_by_key(rank))
    }

    /// Who has the entry's name, unless their email or subject says that they are someone else.
    pub fn namesake(&self, entry: &Entry, spoken_for: &HashSet<&str>) -> Result<Option<&Person>> {
        let wanted = &entry.member;
        let is_from_a_file = wanted.source != source::ADDED;
        let is_its_own = |person: &Person| is_from_a_file && person.member.source == wanted.source;
        let by_id = [&wanted.name, &wanted.id].into_iter().filter_map(|id| self.with_id(id));
        // A name that a provider passed on is the person's own choice.
        let by_name = self.find(&self.names, &names::key(&wanted.name));
        let found = by_id.chain(by_name.filter(|person| person.member.source != source::PROVIDER));
        let mut found: Vec<_> = found
            .filter(|person| !spoken_for.contains(&*person.member.id) && !person.differs_from(wanted))
            .filter(|person| match person.standing {
                Standing::Member => true,
                Standing::Lapsed => false,
                Standing::Removed => is_its_own(person) && entry.is_only_a_name(),
            })
            .collect();
        let rank =
            |it: &Person| (!is_its_own(it), it.standing != Standing::Member, it.member.id != wanted.name);
        let best = found.iter().map(|person| rank(person)).min();
        found.retain(|person| Some(rank(person)) == best);
        found.sort_by_key(|person| &person.member.id);
        found.dedup_by_key(|person| &person.member.id);
        if found.len() > 1 {
            return Err(ambiguous(&wanted.name, found.iter().map(|person| &person.member)).into());
        }
        Ok(found.pop())
    }

    /// `wish`, unless that is or was someone's. `also_taken` are ids that are not in the roster yet.
    pub fn free_id(&self, wish: &str, also_taken: &HashSet<String>) -> String {
        let mut id = wish.to_owned();
        while self.with_id(&id).is_some() || also_taken.contains(&id) {
            id = names::another_id(wish);
        }
        id
    }
}

pub fn ambiguous<'a>(user: &str, members: impl Iterator<Item = &'a Member>) -> Status {
    let ids: Vec<_> = members.take(10).map(|member| &*member.id).collect();
    Status::failed_precondition(format!("{user:?} could be any of {}; give the id", ids.join(", ")))
}

pub fn taken_by(other: &Member) -> Status {
    Status::already_exists(format!("the member {:?} has this email or subject already", other.id))
}

pub fn was_removed(person: &Member) -> Status {
    Status::failed_precondition(format!(
        "this is the id, email or subject of {:?}, whom an administrator removed; restore that member to let them back in",
        person.id
    ))
}
