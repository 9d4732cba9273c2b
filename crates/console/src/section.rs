//! The console's sections, as its navigation lists them.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Overview,
    Pages,
    Origins,
    Members,
    Tokens,
    Audit,
}

impl Section {
    pub const ALL: [Self; 6] =
        [Self::Overview, Self::Pages, Self::Origins, Self::Members, Self::Tokens, Self::Audit];

    /// The one that `route` is in.
    pub fn of(route: &str) -> Self {
        Self::ALL.into_iter().rfind(|section| route.starts_with(section.route())).unwrap_or(Self::Overview)
    }

    pub fn route(self) -> &'static str {
        match self {
            Self::Overview => "/console",
            Self::Pages => "/console/pages",
            Self::Origins => "/console/origins",
            Self::Members => "/console/members",
            Self::Tokens => "/console/tokens",
            Self::Audit => "/console/audit",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Overview => "Overview",
            Self::Pages => "Live pages",
            Self::Origins => "Origins",
            Self::Members => "Members",
            Self::Tokens => "Tokens",
            Self::Audit => "Audit log",
        }
    }
}
