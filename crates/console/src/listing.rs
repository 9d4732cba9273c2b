//! Lists that a service gives out in batches.

use maud::{Markup, html};
use serde::Deserialize;

use crate::{admin::Admin, failure::Result, view::field};

/// Where a page of a list begins.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub after: String,
    pub search: String,
}

impl Cursor {
    /// Narrows the list that `route` shows.
    pub fn search_form(&self, admin: &Admin, route: &str) -> Markup {
        html! {
            form.fields role="search" action=(admin.context.path(route)) {
                (field("Find by name, email or id", html! { input type="search" name="search" value=(self.search); }))
                div.actions {
                    button { "Search" }
                    @if !self.search.is_empty() { a href=(admin.context.path(route)) { "Clear" } }
                }
            }
        }
    }
}

pub struct Batch<T> {
    pub items: Vec<T>,
    pub more: bool,
}

pub trait Listed: Sized {
    fn id(&self) -> &str;

    /// The `after` of a page that begins behind it.
    fn position(&self) -> String {
        self.id().into()
    }

    async fn batch(admin: &Admin, cursor: &Cursor) -> Result<Batch<Self>>;

    /// Looks only in this tenant's list, so another tenant's id is just as unknown as any.
    async fn find(admin: &Admin, id: &str) -> Result<Option<Self>> {
        let mut after = Some(String::new());
        while let Some(last) = after {
            let batch = Self::batch(admin, &Cursor { after: last, search: id.into() }).await?;
            after = batch.next();
            if let Some(item) = batch.items.into_iter().find(|item| item.id() == id) {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }
}

impl<T: Listed> Batch<T> {
    fn next(&self) -> Option<String> {
        if self.more { self.items.last().map(T::position) } else { None }
    }

    pub fn pager(&self, admin: &Admin, route: &str, cursor: &Cursor) -> Markup {
        let link = |after: &str| admin.link(route, &[("search", &cursor.search), ("after", after)]);
        html! {
            @if self.more || !cursor.after.is_empty() {
                nav.pager aria-label="More of the list" {
                    @if !cursor.after.is_empty() { a href=(link("")) { "Back to the start" } }
                    @if let Some(after) = self.next() { a rel="next" href=(link(&after)) { "Next" } }
                }
            }
        }
    }
}
