//! The tab's state as the page sees it. `State` in the adapter's types.ts describes each field.

use serde::Serialize;
use tabwire_proto::link::{
    self, Invite, Via,
    policy::{Consequential, Invites, Proposers},
};
use tabwire_rules::{Millis, role_name};

use crate::{Hold, Tab, Ticket, calls::Stage, time_box::ends_at};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot<'a> {
    pub link: &'static str,
    pub page_id: Option<&'a str>,
    pub pairing: Option<Pairing<'a>>,
    pub roster: Vec<Person<'a>>,
    pub pending_requests: Vec<Request<'a>>,
    pub pending_confirms: Vec<Prompt<'a>>,
    pub invites: Vec<Live<'a>>,
    pub agents: Vec<Live<'a>>,
    pub proposals: Vec<Proposal<'a>>,
    pub session: Option<Session<'a>>,
    pub max_observers: u32,
    pub activity: Vec<Line<'a>>,
    pub paused: bool,
    pub held: Option<&'static str>,
    pub policy: Choices,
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
pub struct Choices {
    pub auto_approve: &'static str,
    pub max_drivers: u32,
    pub consequential: &'static str,
    pub confirm_via: &'static str,
    pub invites: &'static str,
    pub proposals: &'static str,
}

/// A user, a caller or an entry of the roster, by which fields are there.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Person<'a> {
    pub user_id: &'a str,
    pub name: &'a str,
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<Option<Client<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clients: Option<Vec<Client<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invite_id: Option<Option<&'a str>>,
}

#[derive(Serialize)]
pub struct Client<'a> {
    pub name: &'a str,
    pub version: &'a str,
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
pub struct Line<'a> {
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
pub struct Live<'a> {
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

impl Tab {
    pub fn link_to(&self, secret: &str) -> String {
        [&self.terms.base_url, "/i#", secret].concat()
    }

    /// Whose call a handler is running for, and with which role.
    pub fn runs_for(&self, ticket: Ticket) -> Option<Person<'_>> {
        let call = &self.calls[self.find_running(ticket)?.0].frame;
        let caller = caller(&call.user, &call.client);
        Some(Person { role: Some(role_name(self.people.role(caller.user_id).min(call.role()))), ..caller })
    }

    /// Those that the relay has stored. None outlasts the session.
    fn live(&self, agents: bool) -> Vec<Live<'_>> {
        let invites =
            self.people.invites.0.iter().filter(|invite| invite.acknowledged && invite.agent == agents);
        let end = self.time_box.as_ref().map_or(Millis::MAX, ends_at);
        invites
            .map(|invite @ Invite { id, label, uses, used, .. }| Live {
                invite_id: id,
                label,
                role: role_name(invite.role()),
                uses: *uses,
                used: *used,
                expires_at: invite.expires_at_ms.min(end),
            })
            .collect()
    }

    fn session(&self) -> Option<Session<'_>> {
        let running = self.time_box.as_ref().filter(|running| running.acknowledged)?;
        let invite = self
            .people
            .invites
            .get(&running.invite_id)
            .filter(|invite| invite.acknowledged && !self.terms.base_url.is_empty());
        Some(Session {
            session_id: &running.id,
            label: &running.label,
            started_at: running.started_at_ms,
            ends_at: ends_at(running),
            observers: running.watchers,
            invite_id: invite.map(|invite| &*invite.id),
            link: invite.map(|_| self.link_to(&self.session_secret)),
        })
    }

    pub fn snapshot(&self) -> Snapshot<'_> {
        let roster = self.people.seated().map(|(seat, grant)| Person {
            role: Some(role_name(grant.role())),
            invite_id: Some(some_text(&grant.invite_id)),
            clients: Some(seat.clients.iter().map(client).collect()),
            ..person(&seat.user)
        });
        // A page that gave no token has no user of its own, whatever the relay says.
        let has_user = !self.account.token.is_empty();
        let requests = self.people.requests.iter().map(|(request, expires_at)| Request {
            request_id: &request.id,
            user: person(&request.user),
            via: match self.people.invites.of(request) {
                Some(invite) if invite.agent => "agent_token",
                Some(_) => "invite",
                None if has_user && request.via() == Via::PageToken => "page_token",
                None => "code",
            },
            client: request.client.as_ref().map(client),
            expires_at: *expires_at,
        });
        let prompts = self.calls.iter().filter(|call| call.stage == Stage::Prompting).map(|call| Prompt {
            call_id: &call.frame.id,
            tool: &call.frame.tool,
            caller: caller(&call.frame.user, &call.frame.client),
            arguments: &call.frame.arguments,
            expires_at: call.deadline,
        });
        let proposals = self.pending_proposals().map(|proposal| Proposal {
            proposal_id: &proposal.shown.id,
            tool: &proposal.shown.tool,
            caller: caller(&proposal.shown.user, &proposal.shown.client),
            arguments: &proposal.shown.arguments,
            expires_at: proposal.expires_at,
        });
        let activity = self.activity.0.iter().map(|line| Line {
            call_id: &line.call_id,
            tool: &line.tool,
            caller: caller(&line.user, &line.client),
            write: line.write,
            outcome: line.outcome,
            started_at: line.started_at,
            duration_ms: line.ended_at.map(|ended_at| ended_at.saturating_sub(line.started_at)),
        });
        Snapshot {
            link: self.link.name(),
            page_id: self.room.as_ref().map(|room| room.page_id.as_str()),
            pairing: self.code.as_ref().map(|(code, expires_at)| Pairing {
                code: &code.code,
                url: &code.url,
                expires_at: *expires_at,
            }),
            roster: roster.collect(),
            pending_requests: requests.collect(),
            pending_confirms: prompts.collect(),
            invites: self.live(false),
            agents: self.live(true),
            proposals: proposals.collect(),
            session: self.session(),
            max_observers: self.terms.max_watchers,
            activity: activity.collect(),
            paused: self.people.paused,
            held: self.people.hold.map(|cause| match cause {
                Hold::Away => "away",
                Hold::Password => "password",
                Hold::OtherTab => "other_tab",
            }),
            policy: choices(&self.policy),
            notice: self.notice.as_ref().map(|(text, _)| text.as_str()),
            error: self.link.error.as_deref(),
        }
    }
}

fn choices(policy: &link::Policy) -> Choices {
    Choices {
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

fn person(user: &Option<link::User>) -> Person<'_> {
    user.as_ref().map_or_else(Person::default, |user| Person {
        user_id: &user.id,
        name: &user.name,
        kind: if user.agent {
            "agent"
        } else if user.guest {
            "guest"
        } else {
            "member"
        },
        ..Person::default()
    })
}

pub(crate) fn some_text(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

pub(crate) fn caller<'a>(user: &'a Option<link::User>, through: &'a Option<link::Client>) -> Person<'a> {
    Person { client: Some(through.as_ref().map(client)), ..person(user) }
}

fn client(client: &link::Client) -> Client<'_> {
    Client { name: &client.name, version: &client.version }
}
