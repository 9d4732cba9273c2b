//! The page's tools.

use std::{cell::RefCell, collections::BTreeSet, sync::Arc};

use tabwire_proto::{
    link::{Policy, Refusal, Role, ToolList, User},
    room::{Page, ToolListing, tool_listing::Entry},
};
use tabwire_rules::{access, is_consequential, is_proposable, limit_tools};

use super::{first_class, shared_tools::SharedTools};

pub struct Catalog {
    tools: Arc<SharedTools>,
    count: u32,
    /// For each tool, whether it may be first-class. Empty while that setting is off.
    first_class: Vec<bool>,
    /// The indexes of the tools whose schema the page's author has been warned about.
    warned: RefCell<BTreeSet<usize>>,
}

impl Catalog {
    /// Also returns warnings for the page's author.
    pub fn new(mut list: ToolList, first_class_tools: bool) -> (Self, Vec<String>) {
        let mut warnings = limit_tools(&mut list);
        let mut first_class = Vec::new();
        if first_class_tools {
            for tool in &list.tools {
                let problem = first_class::problem(tool);
                first_class.push(problem.is_none());
                if let Some(problem) = problem {
                    let name = &tool.name;
                    warnings.push(format!(
                        "The tool \"{name}\" is only reached through call_page_tool: {problem}."
                    ));
                }
            }
        }
        let count = list.tools.len() as u32;
        (Self { count, tools: SharedTools::of(list), first_class, warned: RefCell::default() }, warnings)
    }

    /// For a room whose page has not linked to this owner yet.
    pub fn unknown(count: u32) -> Self {
        Self { count, ..Self::new(ToolList::default(), false).0 }
    }

    pub fn tools(&self) -> &ToolList {
        &self.tools.list
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn is_read(&self, name: &str) -> bool {
        self.tools().tools.iter().any(|tool| tool.name == name && tool.read_only_hint)
    }

    pub fn listing(&self, page: Page, user: &User, policy: &Policy) -> ToolListing {
        let entries = self.tools().tools.iter().enumerate().map(|(index, tool)| Entry {
            proposable: page.role() == Role::Observer
                && is_proposable(policy, self.tools(), user, &tool.name),
            first_class: self.first_class.get(index) == Some(&true),
            tool: Some(tool.clone()),
            allowed: access(policy, self.tools(), page.role(), &tool.name).is_ok(),
            consequential: is_consequential(policy, self.tools(), tool),
        });
        ToolListing {
            entries: entries.collect(),
            omitted: self.tools().omitted,
            page: Some(page),
            ..Default::default()
        }
    }

    /// Calls `warn` at a tool's first call, if its schema cannot be checked in full.
    pub fn check_arguments(
        &self,
        name: &str,
        arguments: &str,
        warn: impl FnOnce(String),
    ) -> Result<(), Refusal> {
        let Some(index) = self.tools().tools.iter().position(|tool| tool.name == name) else { return Ok(()) };
        let (schema, problem) = self.tools.schema(index);
        if let Some(problem) = problem
            && self.warned.borrow_mut().insert(index)
        {
            warn(format!("The schema of the tool \"{name}\" {problem}."));
        }
        schema.check(arguments)
    }
}
