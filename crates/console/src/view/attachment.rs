//! A response that the browser saves.

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse as _, Response},
};

pub fn attachment(name: &str, content_type: &str, body: Body) -> Response {
    let disposition = format!("attachment; filename=\"{name}\"");
    ([(header::CONTENT_TYPE, content_type), (header::CONTENT_DISPOSITION, &disposition)], body)
        .into_response()
}
