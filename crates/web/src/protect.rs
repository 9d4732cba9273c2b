//! What every request for a page passes through: the check of a form's origin, the headers, and a page for each failure.

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request},
    http::{HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse as _, Response},
};
use tabwire_tenancy::TenantContext;

use crate::problem::{Link, Problem};

const MAX_FORM_BYTES: usize = 32 << 10;
/// The pages that make sense with no parameter, each by the first part of its route.
const STARTS: [(&str, &str); 3] =
    [("console", "Go to the console"), ("pair", "Type a code"), ("i", "Open an invite")];

/// For routes that a browser uses. A form is accepted only if the browser says that it came from this
/// origin, which no other site can make it say.
pub fn protect(routes: Router) -> Router {
    routes.route_layer((middleware::from_fn(guard), DefaultBodyLimit::max(MAX_FORM_BYTES)))
}

async fn guard(site: TenantContext, request: Request, next: Next) -> Response {
    let links = Links::new(&site, &request);
    let origin = site.origin.as_str();
    let is_ours = request.headers().get(header::ORIGIN).is_some_and(|sender| sender == origin);
    let mut response = if request.method().is_safe() || is_ours {
        next.run(request).await
    } else {
        let advice = format!("This form was not sent from {origin}. Open the page there, and try again.");
        Problem::new(StatusCode::FORBIDDEN, advice).into_response()
    };
    if let Some(problem) = response.extensions_mut().remove::<Problem>().or_else(|| rejection(&response)) {
        let (page, body) = problem.page(site.tenant.title(), links.after(&problem)).into_parts();
        response.headers_mut().remove(header::CONTENT_LENGTH);
        response.headers_mut().extend(page.headers);
        *response.body_mut() = body;
    }
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        // `no-referrer` would make the browser withhold the Origin of our own forms.
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// In place of the plain text with which axum refuses a request that it cannot read.
fn rejection(response: &Response) -> Option<Problem> {
    let content_type = response.headers().get(header::CONTENT_TYPE);
    if content_type.is_some_and(|content_type| !content_type.as_bytes().starts_with(b"text/plain")) {
        return None;
    }
    let advice = match response.status() {
        StatusCode::BAD_REQUEST => {
            "Part of this address is not valid. It may have been mistyped or cut short."
        }
        StatusCode::METHOD_NOT_ALLOWED => "This address cannot be opened in that way.",
        StatusCode::PAYLOAD_TOO_LARGE => "This form is over the limit of 32 KiB. Shorten what you entered.",
        StatusCode::UNSUPPORTED_MEDIA_TYPE | StatusCode::UNPROCESSABLE_ENTITY => {
            "This form could not be read. Fill it in again."
        }
        _ => return None,
    };
    Some(Problem::new(response.status(), advice))
}

/// Where someone can go on if a request fails.
struct Links {
    /// Makes the same request again.
    retry: Option<Link>,
    /// To the page with the form, or else to where this part of the relay starts.
    back: Option<Link>,
}

impl Links {
    fn new(site: &TenantContext, request: &Request) -> Self {
        let link = |label: &str, href| Link { label: label.into(), href };
        let part = request.uri().path().split('/').nth(1).unwrap_or_default();
        let start = STARTS.iter().find(|(name, _)| *name == part);
        let start = start.map(|(name, label)| link(label, site.path(&format!("/{name}"))));
        if request.method().is_safe() {
            let route = request.uri().path_and_query();
            return Self {
                retry: route.map(|route| link("Try again", site.path(route.as_str()))),
                back: start,
            };
        }
        let referrer = request.headers().get(header::REFERER).and_then(|referrer| referrer.to_str().ok());
        let form = referrer.filter(|referrer| referrer.starts_with(&site.url("/")));
        Self { retry: None, back: form.map(|form| link("Go back", form.into())).or(start) }
    }

    fn after(&self, problem: &Problem) -> Option<&Link> {
        self.retry.as_ref().filter(|_| problem.is_temporary()).or(self.back.as_ref())
    }
}
