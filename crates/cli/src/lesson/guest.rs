//! Joins by an invite's link with the forms that a guest's browser would post.

use anyhow::{Context as _, Result, ensure};
use regex::Regex;
use reqwest::{
    Client, Response,
    header::{CONTENT_TYPE, COOKIE, ORIGIN, SET_COOKIE},
    redirect::Policy,
};
use url::{Url, form_urlencoded::Serializer};

/// Returns the new guest's bearer token.
pub async fn join(link: &str, page: &str, name: &str) -> Result<String> {
    let url = Url::parse(link)?;
    let http = Client::builder().no_proxy().redirect(Policy::none()).build()?;
    let post = async |cookie: &str, fields: &[(&str, &str)]| -> Result<Response> {
        let request = http
            .post(url.clone())
            .header(ORIGIN, url.origin().ascii_serialization())
            .header(COOKIE, cookie)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let response =
            request.body(Serializer::new(String::new()).extend_pairs(fields).finish()).send().await?;
        ensure!(response.status().as_u16() < 400, "{name} could not join: HTTP {}", response.status());
        Ok(response)
    };
    let form = [("link", link), ("name", name), ("choice", "join")];
    // The first post makes the guest, and the second, with their cookie, joins the room.
    let named = post("", &form).await?;
    let cookies = named.headers().get_all(SET_COOKIE).iter();
    let cookies: Vec<_> = cookies.filter_map(|line| line.to_str().ok()?.split(';').next()).collect();
    let cookie = cookies.join("; ");
    post(&cookie, &form).await?;

    let shown = post(&cookie, &[("choice", "token"), ("page", page)]).await?.text().await?;
    let token = Regex::new(r"tw_\w{52}")?.find(&shown).map(|token| token.as_str().into());
    token.with_context(|| format!("{name} was shown no token"))
}
