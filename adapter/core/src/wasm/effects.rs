//! How the shell is asked to carry out effects.

use wasm_bindgen::prelude::*;

use crate::{Effect, MemberEvent, Ticket};

#[wasm_bindgen(typescript_custom_section)]
const EFFECT_HANDLER: &str = "/** Carries out effects. It must not call the core back meanwhile. */
export interface EffectHandler {
    /** Do as for `askAccount`. Then open a socket, and call `opened`, `closed` or `cannot_link`. */
    dial(): void;
    /** Ask the page who is signed in, then call `set_account` or `cannot_link`. Drop any earlier answer. */
    askAccount(): void;
    /** Close the socket, and report no more of its events. */
    hangUp(): void;
    send(frame: Uint8Array<ArrayBuffer>): void;
    /** Check `input` against the tool's schema, then call `checked`, `mismatch` or `did_not_run`. */
    check(ticket: number, tool: string, input: string): void;
    /**
     * Check `input` if the policy says so, and run the handler. Then call `settled`, `mismatch`, `did_not_run` or
     * `lost_track`. A bound call must not run if the page moves or the tool changes after this round.
     */
    run(ticket: number, tool: string, input: string, callerJson: string, isBound: boolean): void;
    /** Only for a read, a form that has not been submitted, or a write whose handler has not started. */
    abort(ticket: number): void;
    warn(text: string): void;
    /** A `Note` for the session record. */
    note(json: string): void;
    /** The relay has stored a new remembered grant, a call has used one, or it was revoked or is unknown to the relay. */
    remembered(userId: string, event: 'stored' | 'used' | 'forgotten'): void;
}";

#[wasm_bindgen]
extern "C" {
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
    fn check(this: &EffectHandler, ticket: Ticket, tool: &str, input: &str);
    #[wasm_bindgen(method)]
    fn run(this: &EffectHandler, ticket: Ticket, tool: &str, input: &str, caller_json: &str, is_bound: bool);
    #[wasm_bindgen(method)]
    fn abort(this: &EffectHandler, ticket: Ticket);
    #[wasm_bindgen(method)]
    fn warn(this: &EffectHandler, text: &str);
    #[wasm_bindgen(method)]
    fn note(this: &EffectHandler, json: &str);
    #[wasm_bindgen(method)]
    fn remembered(this: &EffectHandler, user_id: &str, event: &str);
}

impl EffectHandler {
    pub(super) fn perform(&self, effect: Effect) {
        match effect {
            Effect::Dial => self.dial(),
            Effect::AskAccount => self.ask_account(),
            Effect::HangUp => self.hang_up(),
            Effect::Send(frame) => self.send(frame),
            Effect::Check { ticket, tool, arguments } => self.check(ticket, &tool, &arguments),
            Effect::Run { ticket, tool, arguments, caller, is_bound } => {
                self.run(ticket, &tool, &arguments, &caller, is_bound)
            }
            Effect::Abort(ticket) => self.abort(ticket),
            Effect::Warn(text) => self.warn(&text),
            Effect::Note(json) => self.note(&json),
            Effect::Remembered(user_id, event) => {
                let event = match event {
                    MemberEvent::Stored => "stored",
                    MemberEvent::Used => "used",
                    MemberEvent::Forgotten => "forgotten",
                };
                self.remembered(&user_id, event);
            }
        }
    }
}
