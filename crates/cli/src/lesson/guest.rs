//! Joins by an invite's link with the forms that a guest's browser would post.

use anyhow::{Context as _, Result, ensure};
use regex::Regex;
use reqwest::{
    Client, Response,
    header::{CONTENT_TYPE, COOKIE, LOCATION, ORIGIN, SET_COOKIE},
    redirect::Policy,
};
use url::{Url, form_urlencoded::Serializer};

/// Returns the new guest's bearer token.
pub async fn join(link: &str, page: &str, name: &str) -> Result<String> {
    let url = Url::parse(link)?;
    let http = Client::builder().no_proxy().redirect(Policy::none()).build()?;
    let check = |response: Response| -> Result<Response> {
        ensure!(response.status().as_u16() < 400, "{name} could not join: HTTP {}", response.status());
        Ok(response)
    };
    let post = async |cookie: &str, fields: &[(&str, &str)]| -> Result<Response> {
        let request = http
            .post(url.clone())
            .header(ORIGIN, url.origin().ascii_serialization())
            .header(COOKIE, cookie)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        check(request.body(Serializer::new(String::new()).extend_pairs(fields).finish()).send().await?)
    };
    // The answer to a form is on the page that it redirects to.
    let follow = async |answer: Response, cookie: &str| -> Result<String> {
        let location = answer.headers().get(LOCATION).context("a form led nowhere")?.to_str()?;
        let request =
            http.get(url.join(location)?).header(COOKIE, format!("{cookie}; {}", cookies_of(&answer)));
        Ok(check(request.send().await?)?.text().await?)
    };
    let form = [("link", link), ("name", name), ("choice", "join")];
    // The first post makes the guest, and the second, with their cookie, joins the room.
    let cookie = cookies_of(&post("", &form).await?);
    follow(post(&cookie, &form).await?, &cookie).await?;

    let shown = follow(post(&cookie, &[("choice", "token"), ("page", page)]).await?, &cookie).await?;
    let token = Regex::new(r"tw_\w{52}")?.find(&shown).map(|token| token.as_str().into());
    token.with_context(|| format!("{name} was shown no token"))
}

/// Those that it sets, as a Cookie header.
fn cookies_of(response: &Response) -> String {
    let lines = response.headers().get_all(SET_COOKIE).iter();
    lines.filter_map(|line| line.to_str().ok()?.split(';').next()).collect::<Vec<_>>().join("; ")
}
