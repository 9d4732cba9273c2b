//! When a room refuses calls: while it is paused, held for its account, or held after a move.

use tabwire_proto::link::Reason;

use super::Room;
use crate::account::Hold;

impl Room {
    pub fn account_hold(&self) -> Option<Hold> {
        self.account_hold
    }

    /// Why calls are refused, if they are. After a move, some people may be exempt.
    pub fn refusal(&self) -> Option<Reason> {
        self.refusal_for("")
    }

    pub fn refusal_for(&self, user_id: &str) -> Option<Reason> {
        if self.account_hold.is_some() {
            Some(Reason::Held)
        } else if self.following.is_held() && !self.is_exempt(user_id) {
            Some(Reason::HeldAfterMove)
        } else if self.is_paused {
            Some(Reason::Paused)
        } else {
            None
        }
    }

    pub fn goes_on_despite_hold(&self, user_id: &str) -> bool {
        self.is_held_only_after_move() && self.is_exempt(user_id)
    }

    pub fn hold_for_account(&mut self, cause: Hold) -> bool {
        let was_held = self.account_hold.is_some();
        // The shell may lift a hold for another tab by itself, so any other cause replaces that one.
        if self.has_anyone_to_hold() && matches!(self.account_hold, None | Some(Hold::OtherTab)) {
            self.account_hold = Some(cause);
        }
        self.account_hold.is_some() != was_held
    }

    pub fn lift_account_hold(&mut self) -> bool {
        self.account_hold.take().is_some()
    }

    /// A hold that keeps nobody out is lifted.
    pub(super) fn lift_needless_holds(&mut self) -> bool {
        let all_go_along =
            self.following.is_held() && self.people.has_only(&|user_id| self.is_exempt(user_id));
        (all_go_along && self.following.lift()) | (!self.has_anyone_to_hold() && self.lift_account_hold())
    }

    pub(super) fn is_held(&self) -> bool {
        self.account_hold.is_some() || self.following.is_held()
    }

    pub(super) fn is_held_only_after_move(&self) -> bool {
        self.account_hold.is_none() && self.following.is_held()
    }

    pub(super) fn exempt_user_ids(&self) -> Vec<String> {
        let mut ids = Vec::new();
        for grant in self.people.grants() {
            if self.goes_on_despite_hold(&grant.user_id) {
                ids.push(grant.user_id.clone());
            }
        }
        ids
    }

    /// A remembered member is allowed on every page of the site.
    fn is_exempt(&self, user_id: &str) -> bool {
        !user_id.is_empty() && (self.following.exempts(user_id) || self.remembered.contains(user_id))
    }

    /// Whether anyone is in, or could come in without the operator.
    fn has_anyone_to_hold(&self) -> bool {
        !self.people.is_empty() || !self.remembered.members().is_empty()
    }
}
