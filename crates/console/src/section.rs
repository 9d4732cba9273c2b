//! The console's sections, as its navigation lists them.

/// The most that a sign-in leads back to.
const MAX_ROUTE_BYTES: usize = 1_024;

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

/// For a route from a form or a link, which must not lead out of the console.
pub fn own_route(route: &str) -> Option<&str> {
    let (path, query) = route.split_once('?').unwrap_or((route, ""));
    let is_plain = path.bytes().all(|byte| byte == b'/' || byte.is_ascii_lowercase())
        && query.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'#');
    (is_plain && route.len() <= MAX_ROUTE_BYTES && path.starts_with(Section::Overview.route()))
        .then_some(route)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_route_of_the_console_is_followed() {
        assert!(own_route("/console/audit?user=a%40b.test&before=7").is_some());
        let long = format!("/console?{}", "a".repeat(MAX_ROUTE_BYTES));
        for route in
            ["", "//site.test", "https://site.test/console", "/console/../mcp", "/console?a\n", &long]
        {
            assert_eq!(own_route(route), None, "{route}");
        }
    }
}
