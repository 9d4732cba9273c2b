//! What became of a form, for the page that its redirect leads to.

use std::time::Duration;

use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use tabwire_tenancy::TenantContext;
use tabwire_web::{cookies::SetCookie, flash};

use crate::{draft::Draft, failure::Failure, notice::Notice};

const COOKIE: &str = "report";
/// Enough to sign in again.
const DRAFT_LIFETIME: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Serialize, Deserialize)]
pub enum Outcome {
    Done(Notice),
    Failed(Failure),
    /// Nothing was done. Once they have signed in again, they decide whether to send the form again.
    SignedOut,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Report {
    /// Only the page at this route shows it.
    route: String,
    pub outcome: Outcome,
    pub draft: Draft,
}

impl Report {
    pub fn new(route: &str, outcome: Outcome, draft: Draft) -> Self {
        let mut report = Self { route: route.into(), outcome, draft };
        while !flash::fits(&report) && report.draft.drop_longest_field() {}
        report
    }

    pub fn notice(&self) -> Option<&Notice> {
        if let Outcome::Done(notice) = &self.outcome { Some(notice) } else { None }
    }

    pub fn to_cookie(&self, context: &TenantContext) -> SetCookie {
        flash::set(
            context,
            COOKIE,
            self,
            if self.notice().is_some() { flash::BRIEFLY } else { DRAFT_LIFETIME },
        )
    }

    pub fn read(context: &TenantContext, headers: &HeaderMap, route: &str) -> Option<Self> {
        flash::read(context, headers, COOKIE).filter(|report: &Self| report.route == route)
    }

    pub fn clear(context: &TenantContext) -> SetCookie {
        flash::clear(context, COOKIE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_that_no_cookie_can_hold_costs_only_itself() {
        let draft =
            Draft::parse("/console", format!("name={}&email=a%40b.test", "n".repeat(9_000)).as_bytes());
        let report = Report::new("/console", Outcome::SignedOut, draft);
        assert!(flash::fits(&report));
        assert_eq!([report.draft.get("name"), report.draft.get("email")], [None, Some("a@b.test")]);
    }
}
