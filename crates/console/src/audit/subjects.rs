//! Whose records a search means.

use maud::{Markup, html};

use crate::{
    admin::Admin,
    failure::{Failure, Result},
    people::{People, Person, Standing},
};

/// The services find no more than this, so a search that reaches it may have missed someone.
const MAX_PEOPLE: usize = 200;
const MAX_NAMED: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    Id,
    NameOrEmail,
    Part,
}

#[derive(Default)]
pub struct Subjects {
    /// Those who match best. So `member-1` does not bring the records of `member-10`.
    chosen: Vec<Person>,
    others: Vec<Person>,
}

impl Subjects {
    pub async fn find(admin: &Admin, typed: &str) -> Result<Self> {
        let typed = typed.trim();
        if typed.is_empty() {
            return Ok(Self::default());
        }
        let subjects = Self::choose(People::matching(admin, typed).await?.into_vec(), typed);
        if subjects.chosen.len() >= MAX_PEOPLE {
            return Err(Failure::invalid(
                "Too many people match. Type more of the name, or an email or an id.",
            ));
        }
        Ok(subjects)
    }

    fn choose(people: Vec<Person>, typed: &str) -> Self {
        let folded = typed.to_lowercase();
        let how = |person: &Person| match person {
            Person { id, .. } if id == typed => Match::Id,
            Person { name, email, .. } if name.to_lowercase() == folded || *email == folded => {
                Match::NameOrEmail
            }
            _ => Match::Part,
        };
        let best = people.iter().map(how).min();
        let (chosen, others) = people.into_iter().partition(|person| Some(how(person)) == best);
        Self { chosen, others }
    }

    pub fn ids(&self) -> Vec<String> {
        self.chosen.iter().map(|person| person.id.clone()).collect()
    }

    /// `link` gives the same search for one person.
    pub fn summary(&self, link: impl Fn(&str) -> String) -> Markup {
        let list = |people: &[Person]| {
            html! {
                @for (index, person) in people.iter().take(MAX_NAMED).enumerate() {
                    @if index > 0 { ", " }
                    a href=(link(&person.id)) { bdi { (person.name) } }
                    @if !person.email.is_empty() { " (" bdi { (person.email) } ")" }
                    (standing_tag(person))
                }
                @if people.len() > MAX_NAMED { " and " (people.len() - MAX_NAMED) " more" }
            }
        };
        html! {
            @if !self.chosen.is_empty() { p.muted { "Showing " (list(&self.chosen)) } }
            @if !self.others.is_empty() { p.muted { "Others who match: " (list(&self.others)) } }
        }
    }
}

/// Follows a name, so that nobody passes for a member.
pub fn standing_tag(person: &Person) -> Markup {
    html! {
        @match person.standing {
            Standing::Member => {},
            Standing::Removed => { " " span.tag { "removed" } },
            Standing::Guest => { " " span.tag.warn { "guest" } },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(typed: &str) -> Vec<String> {
        let people =
            [("desk", "Desk", ""), ("desk-2", "Desk", "desk@b.test"), ("d3", "Desk 3", "a-desk@b.test")];
        let person = |(id, name, email): (&str, &str, &str)| Person {
            id: id.into(),
            name: name.into(),
            email: email.into(),
            standing: Standing::Member,
        };
        Subjects::choose(people.map(person).into(), typed).ids()
    }

    #[test]
    fn an_id_outranks_a_whole_name_or_email_which_outranks_a_part() {
        assert_eq!(chosen("desk"), ["desk"]);
        assert_eq!(chosen("DESK"), ["desk", "desk-2"]);
        assert_eq!(chosen("Desk@b.test"), ["desk-2"]);
        assert_eq!(chosen("esk"), ["desk", "desk-2", "d3"]);
    }
}
