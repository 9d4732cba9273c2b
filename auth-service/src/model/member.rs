//! A member or a guest, and its conversions from and to the gRPC message.

use tabwire_ids::UserId;
use tabwire_proto::auth;

use super::names::{self, MAX_ID_BYTES, MAX_NAME_CHARS, non_empty, plain_name};
use crate::error::{Error, Result};

/// Who made someone a member, which is also who can say that they no longer are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// An administrator, from the command line or the console.
    Added,
    TenantsFile,
    MembersFile,
    /// The provider's rules: a domain, a group or `everyone`.
    Provider,
    /// An invite. A guest holds tokens as a member does, and is a member in no other way.
    Guest,
}

impl Source {
    /// As the table and the gRPC message have it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::TenantsFile => "declared",
            Self::MembersFile => "file",
            Self::Provider => "provider",
            Self::Guest => auth::Member::GUEST,
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let all = [Self::Added, Self::TenantsFile, Self::MembersFile, Self::Provider, Self::Guest];
        all.into_iter().find(|source| source.as_str() == text)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: UserId,
    pub name: String,
    /// In lower case.
    pub email: Option<String>,
    /// Their subject at the provider, as it was listed.
    pub subject: Option<String>,
    /// The subject that signed in as them, to which their email is bound.
    pub bound_subject: Option<String>,
    pub is_admin: bool,
    pub source: Source,
}

impl Member {
    /// Checks and tidies what someone typed. A missing name or id is made from the other fields.
    pub fn parse(given: &auth::Member, source: Source) -> Result<Self> {
        let email = given.email.trim().to_lowercase();
        let subject = given.subject.trim();
        let names = [names::one_line(&given.name), plain_name(&email), plain_name(&given.id)];
        let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or_default();
        let id = non_empty(given.id.trim()).unwrap_or_else(|| names::key(&name));

        if !names::is_plain_text(&name, MAX_NAME_CHARS) || !name.chars().any(char::is_alphanumeric) {
            return Err(Error::invalid(format!(
                "a name is one line of 1 to {MAX_NAME_CHARS} visible characters, with a letter or a digit"
            )));
        }
        if ![&*id, &*email, subject].into_iter().all(names::is_plain_id) || id == "*" {
            return Err(Error::invalid(format!(
                "an id, an email or a subject is one line of up to {MAX_ID_BYTES} bytes of visible characters"
            )));
        }
        if names::is_guest_id(&id) {
            return Err(Error::invalid(format!("{id:?} is a guest's id, which no member can have")));
        }
        if !email.is_empty() && !is_address(&email) {
            return Err(Error::invalid(format!("{email:?} is not an email address")));
        }
        Ok(Self {
            id: UserId::new(id),
            name,
            email: non_empty(&email),
            subject: non_empty(subject),
            bound_subject: None,
            is_admin: given.admin,
            source,
        })
    }

    /// Someone with no email and no subject, who signs in only with a token.
    pub fn named(name: &str, source: Source) -> Result<Self> {
        Self::parse(&auth::Member { name: name.into(), ..auth::Member::default() }, source)
    }

    pub fn is_guest(&self) -> bool {
        self.source == Source::Guest
    }

    /// Their subject at the provider, as listed or else as it signed in.
    pub fn account(&self) -> Option<&str> {
        self.subject.as_deref().or(self.bound_subject.as_deref())
    }

    /// Whether a provider could tell who they are.
    pub fn has_identity(&self) -> bool {
        self.email.is_some() || self.account().is_some()
    }
}

impl From<Member> for auth::Member {
    fn from(member: Member) -> Self {
        Self {
            id: member.id.to_string(),
            name: member.name,
            email: member.email.unwrap_or_default(),
            subject: member.subject.unwrap_or_default(),
            admin: member.is_admin,
            source: member.source.as_str().into(),
            seen_subject: member.bound_subject.unwrap_or_default(),
        }
    }
}

fn is_address(email: &str) -> bool {
    !email.contains(' ')
        && email.split_once('@').is_some_and(|(user, domain)| !user.is_empty() && !domain.is_empty())
}
