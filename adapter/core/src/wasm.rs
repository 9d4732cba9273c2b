//! The core as the TypeScript shell calls it. The shell has validated the page's options already.

use serde::Serialize;
use tabwire_proto::link::{Image, Invite, Output, Policy, Reason, Role, TimeBox, Tool, ToolList, policy};
use tabwire_rules::{MAX_INVITE_MS, Millis};
use wasm_bindgen::prelude::*;

use crate::{Change, Effect, Hold, Tab, Ticket};

/// A smaller download than the standard one.
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

#[wasm_bindgen(typescript_custom_section)]
const EFFECT_HANDLER: &str = "export interface EffectHandler {
    dial(): void;
    askAccount(): void;
    hangUp(): void;
    send(frame: Uint8Array<ArrayBuffer>): void;
    run(ticket: number, tool: string, input: string, callerJson: string, isBound: boolean): void;
    abort(ticket: number): void;
    warn(text: string): void;
    note(json: string): void;
}";

#[wasm_bindgen]
extern "C" {
    /// Carries out effects. It must not call the core back meanwhile.
    #[wasm_bindgen(typescript_type = "EffectHandler")]
    pub type EffectHandler;
    #[wasm_bindgen(method)]
    fn dial(this: &EffectHandler);
    #[wasm_bindgen(method, js_name = askAccount)]
    fn ask_account(this: &EffectHandler);
    #[wasm_bindgen(method, js_name = hangUp)]
    fn hang_up(this: &EffectHandler);
    #[wasm_bindgen(method)]
    fn send(this: &EffectHandler, frame: Vec<u8>);
    #[wasm_bindgen(method)]
    fn run(this: &EffectHandler, ticket: Ticket, tool: &str, input: &str, caller_json: &str, is_bound: bool);
    #[wasm_bindgen(method)]
    fn abort(this: &EffectHandler, ticket: Ticket);
    #[wasm_bindgen(method)]
    fn warn(this: &EffectHandler, text: &str);
    #[wasm_bindgen(method)]
    fn note(this: &EffectHandler, json: &str);
}

#[wasm_bindgen]
pub struct Core {
    tab: Tab,
    /// The list that [`Core::add_tool`] is building.
    next_tools: Vec<Tool>,
}

fn role(driver: bool) -> Role {
    if driver { Role::Driver } else { Role::Observer }
}

fn proposers(name: &str) -> i32 {
    match name {
        "all" => policy::Proposers::All,
        "members" => policy::Proposers::Members,
        _ => policy::Proposers::Off,
    }
    .into()
}

/// One string crosses to JavaScript faster than an object, field by field.
fn to_json(value: impl Serialize) -> String {
    serde_json::to_string(&value).unwrap_or_default()
}

impl Core {
    /// With one use and the longest lifetime.
    fn observer_invite(&self, id: String, digest: String, label: String) -> Invite {
        Invite {
            id,
            digest,
            label,
            role: Role::Observer.into(),
            uses: 1,
            expires_at_ms: self.tab.now() + MAX_INVITE_MS,
            ..Invite::default()
        }
    }
}

/// Exports methods of [`Tab`] whose parameters and result need no conversion.
macro_rules! export {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        #[wasm_bindgen]
        impl Core {
            $(pub fn $name(&mut self, $($parameter: $type),*) $(-> $result)? {
                self.tab.$name($($parameter),*)
            })*
        }
    };
}

export! {
    fn set_location(url: String, title: String);
    fn moved();
    fn set_account(name: String, token: String);
    fn doubt_account();
    fn ask_account();
    fn sign_out();
    fn hold(cause: Hold);
    fn go_on() -> bool;
    fn begin_to_suspend();
    fn suspend() -> Option<Vec<u8>>;
    fn opened();
    fn cannot_link(error: String);
    fn closed(code: u16, reason: &str);
    fn receive(frame: &[u8]) -> Change;
    fn dial_now() -> bool;
    fn lost_track(ticket: Ticket);
    fn deny(request_id: &str) -> bool;
    fn confirm(call_id: &str, allow: bool) -> bool;
    fn cancel_invite(id: &str, agent: bool) -> bool;
    fn extend_session(more_ms: u32) -> bool;
    fn accept_proposal(id: &str) -> bool;
    fn publish_state(json: String);
    fn pause(paused: bool) -> bool;
    fn rotate_code() -> bool;
    fn close();
}

/// An `Option<String>` result is the reason for a refusal. Only plain values cross to JavaScript, hence
/// the long parameter lists.
#[allow(clippy::too_many_arguments)]
#[wasm_bindgen]
impl Core {
    #[wasm_bindgen(constructor)]
    pub fn new(
        auto_approve_observers: bool,
        max_drivers: u32,
        consequential: &str,
        confirm_in_client: bool,
        invites: &str,
        proposals: &str,
    ) -> Self {
        let consequential = match consequential {
            "allow" => policy::Consequential::Allow,
            "deny" => policy::Consequential::Deny,
            _ => policy::Consequential::Confirm,
        };
        let consequential = consequential.into();
        let policy = Policy {
            auto_approve_observers,
            max_drivers,
            consequential,
            confirm_in_client,
            invites: match invites {
                "all" => policy::Invites::All,
                "off" => policy::Invites::Off,
                _ => policy::Invites::Watch,
            }
            .into(),
            proposals: proposers(proposals),
            ..Policy::default()
        };
        Self { tab: Tab::new(policy), next_tools: Vec::new() }
    }

    pub fn add_consequential_tool(&mut self, tool: String) {
        self.tab.configure(|policy| policy.consequential_tools.push(tool));
    }

    pub fn add_image_tool(&mut self, tool: String) {
        self.tab.configure(|policy| policy.image_tools.push(tool));
    }

    pub fn set_timeout(&mut self, tool: String, millis: u32) {
        self.tab.configure(|policy| policy.tool_timeouts.push(policy::ToolTimeout { tool, millis }));
    }

    /// `hints` has a bit each for read-only, consequential and untrusted content, from the lowest.
    pub fn add_tool(
        &mut self,
        name: String,
        title: String,
        description: String,
        input_schema: String,
        hints: u8,
    ) {
        let [read_only_hint, consequential_hint, untrusted_content_hint] =
            [1, 2, 4].map(|bit| hints & bit != 0);
        let tool = Tool {
            name,
            title,
            description,
            input_schema,
            read_only_hint,
            consequential_hint,
            untrusted_content_hint,
        };
        self.next_tools.push(tool);
    }

    /// Replaces the page's tools with those added since the last call.
    pub fn publish_tools(&mut self) {
        let tools = std::mem::take(&mut self.next_tools);
        self.tab.set_tools(ToolList { tools, ..ToolList::default() });
    }

    pub fn wake(&mut self, saved: Option<Vec<u8>>, visit_id: String, seed: u32) {
        self.tab.wake(saved.as_deref(), visit_id, seed);
    }

    pub fn settled(&mut self, ticket: Ticket, text: String, failed: bool) {
        self.tab.settled(ticket, Output { text, failed, ..Output::default() });
    }

    pub fn settled_with_image(&mut self, ticket: Ticket, text: String, mime_type: String, data: String) {
        let image = Some(Image { mime_type, data });
        self.tab.settled(ticket, Output { text, image, ..Output::default() });
    }

    pub fn did_not_run(&mut self, ticket: Ticket, change: &str) {
        let reason = match change {
            "moved" => Reason::PageMoved,
            "gone" => Reason::NoSuchTool,
            _ => Reason::ToolChanged,
        };
        self.tab.did_not_run(ticket, reason);
    }

    pub fn approve(&mut self, request_id: &str, driver: bool) -> bool {
        self.tab.approve(request_id, role(driver))
    }

    pub fn set_role(&mut self, user_id: &str, driver: bool) -> bool {
        self.tab.set_role(user_id, role(driver))
    }

    pub fn revoke(&mut self, user_id: &str, close_invite: bool) -> bool {
        self.tab.revoke(if user_id == "*" { None } else { Some(user_id) }, close_invite)
    }

    pub fn invite(
        &mut self,
        id: String,
        digest: String,
        label: String,
        driver: bool,
        agent: bool,
        uses: u32,
        lifetime_ms: u32,
    ) -> Option<String> {
        let invite = Invite {
            role: role(driver).into(),
            agent,
            uses,
            expires_at_ms: self.tab.now() + Millis::from(lifetime_ms),
            ..self.observer_invite(id, digest, label)
        };
        self.tab.invite(invite).err().map(Into::into)
    }

    pub fn knows_roster(&self) -> bool {
        self.tab.knows_roster()
    }

    pub fn invite_url(&self, secret: &str) -> String {
        self.tab.invite_url(secret)
    }

    pub fn start_session(
        &mut self,
        id: String,
        label: String,
        length_ms: u32,
        max_drivers: u32,
        watchers: u32,
        proposals: &str,
        invite_id: String,
        digest: String,
        secret: String,
    ) -> Option<String> {
        let invite = self.observer_invite(invite_id, digest, label.clone());
        let wanted = TimeBox {
            id,
            label,
            length_ms,
            max_drivers,
            watchers,
            proposals: proposers(proposals),
            ..TimeBox::default()
        };
        self.tab.start_session(wanted, invite, secret).err().map(Into::into)
    }

    pub fn renew_session_link(
        &mut self,
        invite_id: String,
        digest: String,
        secret: String,
    ) -> Option<String> {
        let label = self.tab.session().map(|running| running.label.clone()).unwrap_or_default();
        let invite = self.observer_invite(invite_id, digest, label);
        self.tab.renew_session_link(invite, secret).err().map(Into::into)
    }

    /// With an id, only that session.
    pub fn end_session(&mut self, id: Option<String>) -> bool {
        let running = self.tab.session();
        id.is_none_or(|id| running.is_some_and(|running| running.id == id)) && self.tab.end_session()
    }

    pub fn dismiss_proposal(&mut self, id: Option<String>, reason: &str) -> bool {
        self.tab.dismiss_proposal(id.as_deref(), reason)
    }

    pub fn advance(&mut self, now: f64) {
        self.tab.advance(now as Millis);
    }

    /// Ends a round, and returns the next deadline.
    pub fn run_effects(&mut self, handler: &EffectHandler) -> Option<f64> {
        for effect in self.tab.take_effects() {
            match effect {
                Effect::Dial => handler.dial(),
                Effect::AskAccount => handler.ask_account(),
                Effect::HangUp => handler.hang_up(),
                Effect::Send(frame) => handler.send(frame),
                Effect::Run { ticket, tool, arguments, is_bound } => {
                    let caller = to_json(self.tab.caller_of(ticket).unwrap_or_default());
                    handler.run(ticket, &tool, &arguments, &caller, is_bound);
                }
                Effect::Abort(ticket) => handler.abort(ticket),
                Effect::Warn(text) => handler.warn(&text),
                Effect::Note(note) => handler.note(&to_json(note.fields())),
            }
        }
        self.tab.next_deadline().map(|deadline| deadline as f64)
    }

    pub fn snapshot(&self) -> String {
        to_json(self.tab.snapshot())
    }
}
