//! Why a socket closes, in the form in which a room says it.

use tabwire_proto::link::CloseCode;
pub use tabwire_proto::room::to_page::Close;

pub fn close(code: CloseCode, reason: impl Into<String>) -> Close {
    Close { code: code.into(), reason: reason.into() }
}
