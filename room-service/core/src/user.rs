//! Who makes a request.

use tabwire_ids::UserId;
use tabwire_proto::link::{self, Client};

#[derive(Clone, Debug)]
pub struct User {
    pub id: UserId,
    /// As the tab is shown it.
    pub profile: link::User,
}

impl User {
    pub(crate) fn restore(profile: link::User) -> Self {
        Self { id: UserId::new(&profile.id), profile }
    }
}

/// A user whom the gateway has verified, with the MCP client that they use.
#[derive(Clone, Debug)]
pub struct Caller {
    pub user: User,
    pub client: Option<Client>,
}

impl Caller {
    /// `None` if it names no user.
    pub fn parse(caller: tabwire_proto::room::Caller) -> Option<Self> {
        let profile = caller.user?;
        Some(Self { user: User { id: UserId::parse(&profile.id)?, profile }, client: caller.client })
    }

    pub fn id(&self) -> &UserId {
        &self.user.id
    }
}
