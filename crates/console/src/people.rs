//! The people behind user ids: members, those who were removed, and guests.

use std::collections::{BTreeMap, BTreeSet};

use tabwire_proto::{
    audit::{FindGuestsRequest, audit_client::AuditClient},
    auth::{FindPeopleRequest, find_people_reply, members_client::MembersClient},
};

use crate::{admin::Admin, failure::Result};

const GUEST_ID_PREFIX: &str = "guest_";

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Member,
    Removed,
    Guest,
}

pub struct Person {
    pub id: String,
    pub name: String,
    pub email: String,
    pub standing: Standing,
}

impl From<find_people_reply::Person> for Person {
    fn from(find_people_reply::Person { member, removed }: find_people_reply::Person) -> Self {
        let member = member.unwrap_or_default();
        let standing = match (member.is_guest(), removed) {
            (true, _) => Standing::Guest,
            (false, true) => Standing::Removed,
            (false, false) => Standing::Member,
        };
        Self { id: member.id, name: member.name, email: member.email, standing }
    }
}

/// By id.
pub struct People(BTreeMap<String, Person>);

impl People {
    /// Leaves out any id that is unknown.
    pub async fn with_ids(admin: &Admin, ids: impl IntoIterator<Item = &str>) -> Result<Self> {
        Self::find(admin, ids.into_iter().filter(|id| !id.is_empty()).map(Into::into).collect(), "").await
    }

    /// Whoever has `text` as their id, or in their name or email.
    pub async fn matching(admin: &Admin, text: &str) -> Result<Self> {
        Self::find(admin, BTreeSet::from([text.into()]), text).await
    }

    async fn find(admin: &Admin, ids: BTreeSet<String>, search: &str) -> Result<Self> {
        let mut people = BTreeMap::new();
        if ids.is_empty() {
            return Ok(Self(people));
        }
        let request = FindPeopleRequest {
            tenant: admin.tenant(),
            ids: ids.iter().cloned().collect(),
            search: search.into(),
        };
        let known = MembersClient::new(admin.services.auth.clone()).find(request).await?.into_inner().people;
        people.extend(known.into_iter().map(Person::from).map(|person| (person.id.clone(), person)));

        let is_forgotten = |id: &String| id.starts_with(GUEST_ID_PREFIX) && !people.contains_key(id);
        let ids: Vec<_> = ids.into_iter().filter(is_forgotten).collect();
        if !ids.is_empty() || !search.is_empty() {
            let request = FindGuestsRequest { tenant: admin.tenant(), ids, search: search.into() };
            let guests = AuditClient::new(admin.services.audit.clone()).find_guests(request).await?;
            for (id, name) in guests.into_inner().names {
                let guest = Person { id: id.clone(), name, email: String::new(), standing: Standing::Guest };
                people.entry(id).or_insert(guest);
            }
        }
        Ok(Self(people))
    }

    pub fn get(&self, id: &str) -> Option<&Person> {
        self.0.get(id)
    }

    pub fn into_vec(self) -> Vec<Person> {
        self.0.into_values().collect()
    }
}
