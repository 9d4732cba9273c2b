//! The streams of notifications: a 2025 session's GET, and `subscriptions/listen` of 2026-07-28.

mod list_changes;
mod notifier;
mod state_changes;
mod subscriptions;

pub use self::notifier::{Notification, Notifier};
