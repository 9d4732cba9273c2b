//! Every kind of credential. Bearer tokens and the sign-ins of browsers and clients are rows of one table, which
//! has only their digests. Access tokens, page tokens and tickets are signed or sealed, and not stored.

pub mod access_token;
pub mod page_token;
mod table;
pub mod ticket;
mod token;

pub use self::{
    table::{
        By, count_bearer, create_bearer, delete_expired, exists, find, insert, list, record_revoked, revoke,
        revoke_all_of, revoke_now, revoke_sign_ins_of, sign_in_browser,
    },
    token::{GUEST_LIFETIME_MS, Principal, ProviderSession, Token, ValidToken, is_secret, new_secret},
};
