//! What became of a form, for the page that its redirect leads to.

use axum::http::StatusCode;
use maud::{Markup, Render, html};
use serde::{Deserialize, Serialize};
use tabwire_web::Problem;

#[derive(Serialize, Deserialize)]
pub enum Note {
    Refused { status: u16, advice: String, typed_name: String },
    Token { secret: String, expires_at_ms: u64 },
    SignedOut,
}

impl Note {
    pub fn refused(problem: Problem, typed_name: &str) -> Self {
        // Longer than any name that is accepted, and short enough for a cookie.
        let typed_name = typed_name.chars().take(100).collect();
        Self::Refused { status: problem.status.as_u16(), advice: problem.advice, typed_name }
    }

    pub fn status(&self) -> Option<StatusCode> {
        if let Self::Refused { status, .. } = self { StatusCode::from_u16(*status).ok() } else { None }
    }
}

/// A token has a place of its own in its page.
impl Render for Note {
    fn render(&self) -> Markup {
        html! {
            @match self {
                Self::Refused { advice, .. } => p.note.bad role="alert" { (advice) },
                Self::SignedOut => p.note.good role="status" { "You have signed out, and left the pages that you were on." },
                Self::Token { .. } => {},
            }
        }
    }
}
