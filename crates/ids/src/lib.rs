//! A type for each kind of id, so that one cannot be passed for another.
//!
//! An id is never empty. Protobuf and the SQL tables write an absent id as `""`, so the code that reads
//! them calls `parse`, and the code that writes them calls [`or_empty`].

use std::{borrow::Borrow, fmt, ops::Deref, sync::Arc};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(Arc<str>);

        impl $name {
            /// For an id from outside. `None` if it is empty.
            pub fn parse(text: &str) -> Option<Self> {
                if text.is_empty() { None } else { Some(Self(text.into())) }
            }

            /// For an id that this program has made or checked.
            pub fn new(text: impl AsRef<str>) -> Self {
                debug_assert!(!text.as_ref().is_empty());
                Self(text.as_ref().into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl From<&$name> for String {
            fn from(id: &$name) -> Self {
                id.as_str().to_owned()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    )+};
}

ids! {
    /// A tenant's name, as in `/t/<name>`.
    TenantId,
    /// A room, as clients name it.
    PageId,
    /// A member, a guest or an agent, within one tenant.
    UserId,
    /// One call. A repeat of the call has the same id.
    CallId,
    /// A request to join a room.
    RequestId,
    InviteId,
    ProposalId,
    /// A token's public name, which is not its secret.
    TokenId,
    /// One process of a service.
    ReplicaId,
}

/// An id as protobuf and the SQL tables write it.
pub fn or_empty<Id: Deref<Target = str>>(id: Option<&Id>) -> String {
    id.map_or_else(String::new, |id| str::to_owned(id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_text_is_no_id_and_goes_back_as_empty() {
        for text in ["", "pg_1"] {
            assert_eq!(PageId::parse(text).is_none(), text.is_empty());
            assert_eq!(or_empty(PageId::parse(text).as_ref()), text);
        }
    }
}
