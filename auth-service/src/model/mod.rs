//! Who people are. Nothing here does I/O.

mod member;
pub mod names;

pub use self::member::{Member, Source};

/// What an identity provider said of someone.
#[derive(Default)]
pub struct Identity {
    pub subject: String,
    pub name: String,
    /// Verified, and in lower case.
    pub email: Option<String>,
    /// The email's domain does not manage the account, which may outlast the mailbox.
    pub is_private_account: bool,
    pub groups: Vec<String>,
    /// The provider did not send these, so their absence proves nothing.
    pub is_email_withheld: bool,
    pub are_groups_withheld: bool,
}
