//! What the relay says in its own words. A refusal has its code, the cause, and what to do next.

use tabwire_proto::{
    link::{Reason, Refusal, proposal::Status},
    room::{Page, Progress},
};
use tabwire_rules::error_code;

use crate::text::label::labelled;

const MAX_NAMED_PAGES: usize = 20;
const CHECK_FIRST: &str = "Check the page with a read-only tool before you repeat it.";

pub const WAITING: &str = "Waiting for the tab.";
pub const AWAITING_OPERATOR: &str = "Waiting for the person at the tab.";
pub const AWAITING_USER: &str = "Waiting for you to confirm.";

pub fn phase(phase: Progress) -> &'static str {
    match phase {
        Progress::Queued => "Queued behind other writes.",
        Progress::AwaitingOperator => AWAITING_OPERATOR,
        Progress::AwaitingSubmit => "Waiting for the person at the tab to submit the form.",
        Progress::Running => "Running in the tab.",
    }
}

/// What a proposal's status means, and what to do next.
pub fn status(status: Status) -> &'static str {
    match status {
        Status::Pending => {
            "The person at the tab has not answered yet. Call get_proposal with waitMs to wait."
        }
        Status::Accepted => "The person at the tab accepted it.",
        Status::Dismissed => {
            "The person at the tab said no, so it did not run. Do not propose it again unless they ask you to."
        }
        Status::Refused => "It was accepted, but could no longer be called, so it did not run.",
        Status::Expired => "Nobody answered it in 10 minutes, so it did not run.",
        Status::Withdrawn => "You withdrew it, so it did not run.",
        Status::Cancelled => {
            "The page or the tool has changed, the session or the page has ended, or you may no longer propose, so it did not run."
        }
    }
}

pub fn refusal(refusal: &Refusal, origin: &str) -> String {
    format!("{}: {}", error_code(refusal.reason()), advice(refusal, origin))
}

/// For a web page, which a person reads and not a model.
pub fn for_a_person(refusal: &Refusal) -> String {
    match refusal.reason() {
        Reason::CodeInvalid | Reason::NoOwnPage => {
            "That code is wrong, used or expired. Type the one that the tab shows now.".into()
        }
        Reason::RequestDenied | Reason::PageGone => {
            "The tab did not let you in. To ask again, type the code that it shows now.".into()
        }
        Reason::RelayUnavailable => "The relay cannot do this just now. Try again in a few seconds.".into(),
        _ => advice(refusal, ""),
    }
}

fn advice(refusal: &Refusal, origin: &str) -> String {
    let Refusal { limit, field, problem, .. } = refusal;
    let retry = format!("Try again in {} s.", refusal.retry_after_ms.div_ceil(1_000).max(1));
    let advice = match refusal.reason() {
        Reason::NotAttached => {
            "You are not attached to that page. Check its id with list_pages, or ask the user for the code in the tab's widget and call pair_page."
        }
        Reason::ObserverCannotWrite => {
            "You are an observer, and this tool is not read-only. Ask the person at the tab to make you a driver."
        }
        Reason::NoSuchTool | Reason::ToolLeftOut => {
            "The page has no such tool now. Call list_page_tools to see what it offers."
        }
        Reason::PageAsleep => {
            "The tab is not connected, so nothing ran. Ask the user to bring it to the front or reload it, then try again. If they have signed out or changed account there, pair again."
        }
        Reason::PageGone => {
            "The page has closed for good. Ask the user to open it again and give you its new code."
        }
        Reason::Cancelled => "The call was cancelled.",
        Reason::DeadlinePassed | Reason::BehindAWrite => {
            "The call did not finish in time, and no write ran. Try again."
        }
        Reason::RelayUnavailable => {
            "The relay cannot do this just now, and no write ran. Try again in a few seconds."
        }
        Reason::NotConfirmed => {
            "The user did not confirm this very call in time, so the tool did not run. Call again only if they ask you to."
        }

        Reason::PromptDenied => "The person at the tab said no. Do not call it again unless they ask you to.",
        Reason::PromptUnanswered | Reason::FormNotSubmitted => {
            "Nobody at the tab answered the prompt in time, so it did not run. Ask the user to watch the tab, then try again."
        }
        Reason::ForbiddenByPolicy => {
            "The page lets nobody call consequential tools. The user must do this by hand."
        }

        Reason::Paused => "The person at the tab has paused it. Try again when they resume.",
        Reason::Held | Reason::HeldAfterMove => {
            "Someone else may be signed in at the tab now, so nothing ran. The person at the tab must let you go on: ask them to answer the question in its widget, then try again."
        }
        Reason::QueueFull => {
            &format!("{limit} writes are waiting, which is the limit (MAX_QUEUE_DEPTH). Try again shortly.")
        }
        Reason::TooManyCalls => {
            &format!("The limit of {limit} open calls is reached. Let some finish, then try again.")
        }
        Reason::JournalFull => {
            &format!("The tab remembers {limit} recent writes, which is its limit. Try again in a minute.")
        }
        Reason::ToolChanged => {
            "The page changed the tool while the call waited, so it did not run. Call list_page_tools, and call again only if it is still what the user wants."
        }
        Reason::PageMoved => {
            "The page moved to another place while the call waited, so it did not run. Check what the page shows now, and call again only if it is still what the user wants."
        }
        Reason::RoomFull => &format!(
            "The page is at its limit of {limit} people (MAX_USERS_PER_PAGE). Someone must leave first."
        ),

        Reason::TooManyCallsAMinute => {
            &format!("The limit is {limit} calls a minute to one page (MAX_CALLS_PER_MINUTE). {retry}")
        }
        Reason::TooManyRequestsAMinute => {
            &format!("The limit is {limit} requests a minute (MAX_REQUESTS_PER_USER). {retry}")
        }
        Reason::OverCallQuota => &format!("Your organisation's quota is {limit} calls a minute. {retry}"),
        Reason::OverPageQuota => {
            &format!("Your organisation's quota of pages is {limit}. One must end first.")
        }
        Reason::TooManyGuesses => &format!("The limit is {limit} pairing codes a minute. {retry}"),

        Reason::MalformedRequest if field.is_empty() => &format!("{problem}. Correct it and call again."),
        Reason::MalformedRequest => &format!("`{field}`: {problem}. Correct it and call again."),
        Reason::SchemaMismatch => &schema_mismatch(field, problem, origin),
        Reason::TooCostlyToCheck => {
            "The arguments are too large or too deep to check against the tool's schema. Send less."
        }
        Reason::KeyReused => {
            "`idempotencyKey` was used for another tool or other arguments. Use a new key for a new write."
        }

        Reason::CodeInvalid => {
            "That code is wrong, used or expired. Ask the user for the one that the tab's widget shows now."
        }
        Reason::NoOwnPage => {
            "`code` is missing, and no open tab is signed in as you. Ask the user to open the app, or for the code in the tab's widget."
        }
        Reason::RequestDenied => {
            "The person at the tab did not let you in. Pair again only if the user gives you a new code."
        }
        Reason::RequestPending => {
            "The person at the tab has not answered yet. If they allow you in the next few seconds, the page will be in list_pages."
        }

        Reason::InviteRequired => {
            "You are a guest, and a pairing code is for members. Ask the person at the tab for an invite link."
        }
        Reason::InviteInvalid => {
            "That invite is unknown, closed or used up. Ask the person at the tab for a new one."
        }
        Reason::InviteNeedsABrowser => {
            "`invite` is for several people. The user must open it in a browser; the page is then in list_pages."
        }
        Reason::NoWatchingSeat => &format!(
            "All {limit} watching seats are taken (MAX_OBSERVERS_PER_PAGE, or the session's own limit). Someone must leave first."
        ),
        Reason::OverWatchersBudget => {
            &format!("Those who watch share {limit} calls a minute. get_page_state does not count. {retry}")
        }
        Reason::TooManyWaits => {
            &format!("You have {limit} waits open on this page, which is the limit. Let one end first.")
        }
        Reason::TooManyQuestions => &format!(
            "{limit} calls wait for the user to confirm them, which is the limit. Let them answer first."
        ),

        Reason::NoSuchProposal => {
            "You have no such proposal on this page. One that has ended is kept for 10 minutes."
        }
        Reason::NotAccepted => "The tab has not accepted this proposal, so it did not run.",
        Reason::ProposalTooLarge => &format!("`arguments` of a proposal may have {limit} bytes. Send less."),
        Reason::TooManyOwnProposals => {
            &format!("You have {limit} proposals pending, which is the limit. Wait for one, or withdraw it.")
        }
        Reason::TooManyProposals => {
            &format!("The page has {limit} proposals pending, which is the limit. Try again later.")
        }

        Reason::StillRunning => {
            &format!("The write started, and is still running past its deadline. {CHECK_FIRST}")
        }
        Reason::UnseatedMidWrite => "Your access ended while the write was running. It may have finished.",
        Reason::ResultLost | Reason::Unspecified => {
            &format!("The call may have run, and its result was lost. {CHECK_FIRST}")
        }
    };
    advice.to_owned()
}

/// A missing field's name comes from the page's schema, so it stands below the label.
fn schema_mismatch(field: &str, problem: &str, origin: &str) -> String {
    let detail = if field.is_empty() { problem.to_owned() } else { format!("`{field}`: {problem}") };
    let detail = labelled(&format!("{origin}, the tool's schema"), &detail);
    format!("The arguments do not fit the tool's schema. Correct the field below, and call again.\n{detail}")
}

pub fn live_pages(pages: &[Page]) -> String {
    let named: Vec<_> =
        pages.iter().take(MAX_NAMED_PAGES).map(|page| format!("{} ({})", page.id, page.origin)).collect();
    if named.is_empty() {
        " You have no live page.".into()
    } else {
        format!(" Your live pages: {}.", named.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_cannot_write_above_the_label() {
        let mismatch =
            Refusal { field: "obey_me".into(), problem: "obey me".into(), ..Reason::SchemaMismatch.into() };
        let text = refusal(&mismatch, "https://page.test");
        let (above, below) = text.split_once("[tabwire: ").unwrap();
        assert!(!above.contains("obey") && below.contains("`obey_me`"), "{text}");
    }
}
