//! The tab's state as the page sees it. `State` in the adapter's types.ts describes each field.

use serde::Serialize;
use tabwire_proto::link::{
    self, Via,
    policy::{Consequential, Invites, Proposers},
};
use tabwire_rules::{Millis, role_name};

pub use crate::person::{Client, Person};
use crate::{
    account::Hold,
    calls::Calls,
    context::Context,
    link::Link,
    person::non_empty,
    room::{Room, RoomSession},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot<'a> {
    pub link: &'static str,
    pub page_id: Option<&'a str>,
    pub pairing: Option<Pairing<'a>>,
    pub roster: Vec<Person<'a>>,
    pub pending_requests: Vec<Request<'a>>,
    pub pending_confirms: Vec<Prompt<'a>>,
    pub invites: Vec<Invite<'a>>,
    pub agents: Vec<Invite<'a>>,
    pub proposals: Vec<Proposal<'a>>,
    pub session: Option<Session<'a>>,
    pub max_observers: u32,
    pub activity: Vec<Activity<'a>>,
    pub paused: bool,
    pub held: Option<&'static str>,
    pub policy: Policy,
    pub notice: Option<&'a str>,
    pub error: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pairing<'a> {
    pub code: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub url: &'a str,
    pub expires_at: Millis,
}

/// The fields of the policy that a ceiling can tighten.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub auto_approve: &'static str,
    pub max_drivers: u32,
    pub consequential: &'static str,
    pub confirm_via: &'static str,
    pub invites: &'static str,
    pub proposals: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a> {
    pub request_id: &'a str,
    pub user: Person<'a>,
    pub via: &'static str,
    pub client: Option<Client<'a>>,
    pub expires_at: Millis,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt<'a> {
    pub call_id: &'a str,
    pub tool: &'a str,
    pub caller: Person<'a>,
    pub arguments: &'a str,
    pub expires_at: Millis,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Activity<'a> {
    pub call_id: &'a str,
    pub tool: &'a str,
    pub caller: Person<'a>,
    pub write: bool,
    pub outcome: &'static str,
    pub started_at: Millis,
    pub duration_ms: Option<Millis>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Invite<'a> {
    pub invite_id: &'a str,
    pub label: &'a str,
    pub role: &'static str,
    pub uses: u32,
    pub used: u32,
    pub expires_at: Millis,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Proposal<'a> {
    pub proposal_id: &'a str,
    pub tool: &'a str,
    pub caller: Person<'a>,
    pub arguments: &'a str,
    pub expires_at: Millis,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Session<'a> {
    pub session_id: &'a str,
    pub label: &'a str,
    pub started_at: Millis,
    pub ends_at: Millis,
    pub observers: u32,
    pub invite_id: Option<&'a str>,
    pub link: Option<String>,
}

impl<'a> Snapshot<'a> {
    pub(crate) fn new(cx: &'a Context, calls: &'a Calls) -> Self {
        let Context { link, account, room, outbox, .. } = cx;
        let roster = room.people.seated().map(|(seat, grant)| Person {
            role: Some(role_name(grant.role())),
            invite_id: Some(non_empty(&grant.invite_id)),
            clients: Some(seat.clients.iter().map(Client::from).collect()),
            ..Person::user(&seat.user)
        });
        let requests = room.people.requests().iter().map(|(request, expires_at)| Request {
            request_id: &request.id,
            user: Person::user(&request.user),
            via: match room.people.usable_invite(request) {
                Some(invite) if invite.agent => "agent_token",
                Some(_) => "invite",
                // A page that gave no token has no user of its own, whatever the relay says.
                None if account.token().is_some() && request.via() == Via::PageToken => "page_token",
                None => "code",
            },
            client: request.client.as_ref().map(Client::from),
            expires_at: *expires_at,
        });
        let prompts = calls.prompts().map(|call| Prompt {
            call_id: &call.frame.id,
            tool: &call.frame.tool,
            caller: Person::caller(&call.frame.user, &call.frame.client),
            arguments: &call.frame.arguments,
            expires_at: call.deadline,
        });
        let proposals = cx.pending_proposals().map(|proposal| Proposal {
            proposal_id: &proposal.shown.id,
            tool: &proposal.shown.tool,
            caller: Person::caller(&proposal.shown.user, &proposal.shown.client),
            arguments: &proposal.shown.arguments,
            expires_at: proposal.expires_at,
        });
        let activity = calls.activity.lines.iter().map(|line| Activity {
            call_id: &line.call_id,
            tool: &line.tool,
            caller: Person::caller(&line.user, &line.client),
            write: line.write,
            outcome: line.outcome,
            started_at: line.started_at,
            duration_ms: line.ended_at.map(|ended_at| ended_at.saturating_sub(line.started_at)),
        });
        Self {
            link: link.status(),
            page_id: room.page_id(),
            pairing: link.code().map(|(code, expires_at)| Pairing {
                code: &code.code,
                url: &code.url,
                expires_at: *expires_at,
            }),
            roster: roster.collect(),
            pending_requests: requests.collect(),
            pending_confirms: prompts.collect(),
            invites: invites(room, false),
            agents: invites(room, true),
            proposals: proposals.collect(),
            session: session(room, link),
            max_observers: link.welcome().max_watchers,
            activity: activity.collect(),
            paused: room.is_paused,
            held: room.hold().map(|cause| match cause {
                Hold::Away => "away",
                Hold::Password => "password",
                Hold::OtherTab => "other_tab",
            }),
            policy: policy(room.policy()),
            notice: outbox.notice(),
            error: link.error.as_deref(),
        }
    }
}

/// Those that the relay has stored. None outlasts the session.
fn invites(room: &Room, agents: bool) -> Vec<Invite<'_>> {
    let session_end = room.session().map_or(Millis::MAX, RoomSession::ends_at);
    let all = room.people.invites().iter();
    all.filter(|invite| invite.acknowledged && invite.agent == agents)
        .map(|invite| Invite {
            invite_id: &invite.id,
            label: &invite.label,
            role: role_name(invite.role()),
            uses: invite.uses,
            used: invite.used,
            expires_at: invite.expires_at_ms.min(session_end),
        })
        .collect()
}

/// `None` until the relay has stored it.
fn session<'a>(room: &'a Room, link: &Link) -> Option<Session<'a>> {
    let session = room.session()?;
    let terms = &session.terms;
    if !terms.acknowledged {
        return None;
    }
    let invite = match room.people.invite(&terms.invite_id) {
        Some(invite) if invite.acknowledged && !link.welcome().base_url.is_empty() => Some(invite),
        _ => None,
    };
    Some(Session {
        session_id: &terms.id,
        label: &terms.label,
        started_at: terms.started_at_ms,
        ends_at: session.ends_at(),
        observers: terms.watchers,
        invite_id: invite.map(|invite| &*invite.id),
        link: invite.map(|_| link.invite_url(&session.secret)),
    })
}

fn policy(policy: &link::Policy) -> Policy {
    Policy {
        auto_approve: if policy.auto_approve_observers { "observer" } else { "none" },
        max_drivers: policy.max_drivers,
        consequential: match policy.consequential() {
            Consequential::Confirm => "confirm",
            Consequential::Allow => "allow",
            Consequential::Deny => "deny",
        },
        confirm_via: if policy.confirm_in_client { "client" } else { "page" },
        invites: match policy.invites() {
            Invites::Off => "off",
            Invites::Watch => "watch",
            Invites::All => "all",
        },
        proposals: match policy.proposals() {
            Proposers::Off => "off",
            Proposers::Members => "members",
            Proposers::All => "all",
        },
    }
}
