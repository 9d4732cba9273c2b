//! Where the page to check is.

use std::{net::Ipv4Addr, path::Path};

use anyhow::{Context as _, Result, ensure};
use axum::Router;
use tokio::net::TcpListener;
use tower_http::services::ServeDir;
use url::Url;

/// The page's URL. Files are served on loopback from now on.
pub async fn locate(page: &str) -> Result<Url> {
    if page.contains("://") {
        let url = Url::parse(page).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        return url.context("the page's URL must be like https://example.com/map or http://localhost:3000");
    }
    let path = Path::new(page).canonicalize().with_context(|| {
        format!("there is no folder or file {page:?}. A URL must begin with http:// or https://")
    })?;
    let (folder, file) = match (path.parent(), path.file_name()) {
        (Some(folder), Some(file)) if path.is_file() => (folder, file.to_string_lossy()),
        _ => {
            ensure!(
                path.join("index.html").is_file(),
                "{page:?} has no index.html. Name an HTML file instead"
            );
            (path.as_path(), "".into())
        }
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let mut url = Url::parse(&format!("http://{}", listener.local_addr()?))?;
    url.set_path(&file.replace('%', "%25"));
    tokio::spawn(axum::serve(listener, Router::new().fallback_service(ServeDir::new(folder))).into_future());
    Ok(url)
}

/// Names the page in reports, without the parts of a URL that may be secret.
pub fn title(page: Option<&str>) -> String {
    match page.map(|page| (page, Url::parse(page))) {
        Some((_, Ok(url))) if url.has_host() => url.origin().ascii_serialization() + url.path(),
        Some((page, _)) => page.into(),
        None => "the built-in map page".into(),
    }
}
