//! What was typed into a form.

use serde::{Deserialize, Serialize};
use url::form_urlencoded;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Draft {
    /// The route that the form posts to, which tells it from the others on its page.
    action: String,
    fields: Vec<(String, String)>,
}

impl Draft {
    pub fn parse(action: &str, body: &[u8]) -> Self {
        Self { action: action.into(), fields: form_urlencoded::parse(body).into_owned().collect() }
    }

    pub fn is_for(&self, action: &str) -> bool {
        self.action == action
    }

    /// Whether its page was shown to anyone but this member.
    pub fn is_someone_elses(&self, member_id: &str) -> bool {
        self.get("shown_to").is_some_and(|id| id != member_id)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(field, _)| field == name).map(|(_, value)| value.as_str())
    }

    /// False if there was none left.
    pub fn drop_longest_field(&mut self) -> bool {
        self.fields.sort_by_key(|(name, value)| name.len() + value.len());
        self.fields.pop().is_some()
    }
}
