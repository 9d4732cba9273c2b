//! A place in a listing. It holds all that the next request needs, so any replica can go on from it.

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use tabwire_proto::link::{Reason, Refusal};

pub struct Cursor {
    pub page: String,
    pub query: String,
    /// How many items came before it.
    pub(super) position: usize,
    /// A digest of those items. If they have changed, going on would skip or repeat some.
    pub(super) passed: String,
}

impl Cursor {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let read = || {
            let text = String::from_utf8(BASE64.decode(text.trim()).ok()?).ok()?;
            let [page, position, passed, query] = text.splitn(4, ' ').collect::<Vec<_>>().try_into().ok()?;
            Some(Self {
                page: page.into(),
                query: query.into(),
                position: position.parse().ok()?,
                passed: passed.into(),
            })
        };
        read().ok_or_else(|| invalid("it must be copied whole from an answer of list_page_tools"))
    }

    pub(super) fn encode(&self) -> String {
        let Self { page, query, position, passed } = self;
        BASE64.encode(format!("{page} {position} {passed} {query}"))
    }
}

pub fn invalid(problem: &str) -> Refusal {
    Refusal { field: "cursor".into(), problem: problem.into(), ..Reason::MalformedRequest.into() }
}
