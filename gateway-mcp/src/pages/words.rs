//! Refusals, in words for a person. They name no setting and no tool, unlike those for a model.

use axum::http::StatusCode;
use tabwire_proto::link::{Reason, Refusal};
use tabwire_web::Problem;
use tonic::{Code, Status};

pub const NO_WATCHING_SEAT: &str = "You can join with this link as soon as someone leaves.";

pub fn refused(refusal: impl Into<Refusal>) -> Problem {
    let refusal = refusal.into();
    let limit = refusal.limit;
    let seconds = refusal.retry_after_ms.div_ceil(1_000).max(1);
    let (status, advice) = match refusal.reason() {
        Reason::CodeInvalid | Reason::NoOwnPage => (
            StatusCode::BAD_REQUEST,
            "That code is wrong, used or expired. Type the one that the tab shows now.",
        ),
        Reason::InviteInvalid => (
            StatusCode::NOT_FOUND,
            "That invite is unknown, closed or used up. Ask the person at the tab for a new one.",
        ),
        Reason::InviteRequired => (
            StatusCode::FORBIDDEN,
            "You are a guest, and a pairing code is for members. Ask the person at the tab for an invite link.",
        ),
        Reason::PageGone => {
            (StatusCode::GONE, "The page is no longer shared. Ask the person there to share it again.")
        }
        Reason::PageAsleep => (
            StatusCode::SERVICE_UNAVAILABLE,
            "The tab is not connected. Ask the person there to open it or bring it to the front, then try again.",
        ),
        Reason::NoWatchingSeat if limit == 1 => {
            (StatusCode::CONFLICT, &*format!("The only watching seat is taken. {NO_WATCHING_SEAT}"))
        }
        Reason::NoWatchingSeat => {
            (StatusCode::CONFLICT, &*format!("All {limit} watching seats are taken. {NO_WATCHING_SEAT}"))
        }
        Reason::RoomFull => (
            StatusCode::CONFLICT,
            &*format!("The page is at its limit of {limit} people. Someone must leave first."),
        ),
        Reason::OverPageQuota => (
            StatusCode::CONFLICT,
            "Your organisation is sharing as many pages as it may. Ask an administrator to end one.",
        ),
        Reason::TooManyGuesses => (
            StatusCode::TOO_MANY_REQUESTS,
            &*format!("You have tried too many codes. Try again in {seconds} s."),
        ),
        Reason::TooManyRequestsAMinute | Reason::OverCallQuota => (
            StatusCode::TOO_MANY_REQUESTS,
            &*format!("There have been too many requests in the last minute. Try again in {seconds} s."),
        ),
        Reason::RelayUnavailable => return Problem::unavailable(),
        _ => (StatusCode::FORBIDDEN, "The tab did not let you in. Ask the person there."),
    };
    Problem::new(status, advice)
}

/// For what the auth service answered.
pub fn failed(status: Status) -> Problem {
    let code = match status.code() {
        Code::InvalidArgument | Code::FailedPrecondition => StatusCode::BAD_REQUEST,
        Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
        Code::AlreadyExists => {
            return Problem::new(
                StatusCode::CONFLICT,
                "A token is shown only once. You can ask for another.",
            );
        }
        Code::Unauthenticated => {
            return Problem::new(
                StatusCode::FORBIDDEN,
                "Only a guest who is signed in can get a token here.",
            );
        }
        _ => return Problem::unavailable(),
    };
    Problem::new(code, format!("That did not work: {}.", status.message()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_refusal_names_a_setting_or_a_tool() {
        for reason in (0..200).filter_map(|number| Reason::try_from(number).ok()) {
            assert!(!refused(reason).advice.contains(['_', '`']), "{reason:?}");
        }
    }
}
