//! The OAuth endpoints, as a browser, a client and a provider use them.

use std::collections::HashMap;

use axum::{
    Form, Json, Router,
    body::{Body, to_bytes},
    http::{Request, header},
    routing::{get, post},
};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};
use tabwire_platform::{clock::now_ms, http::Arrival};
use tabwire_proto::auth::{ApplyRequest, Tenant, tenant::Provider};
use tabwire_testbed::Database;
use tokio::net::TcpListener;
use tonic::codegen::Service as _;
use url::Url;

use super::{open, tenant};
use crate::{
    AuthService,
    apply::apply,
    members::admin,
    tokens::{self, Principal},
};

const ORIGIN: &str = "https://relay.test";
const PROVIDER_SECRET: &str = "the secret that the relay has at its provider";

struct Answer {
    status: u16,
    location: String,
    body: String,
}

impl Answer {
    fn query(&self, name: &str) -> String {
        let url = Url::parse(&self.location).unwrap();
        url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into()).unwrap_or_default()
    }

    fn field(&self, name: &str) -> String {
        serde_json::from_str::<Value>(&self.body).unwrap()[name].as_str().unwrap().into()
    }
}

/// A relay with a provider, one member who has a token and one client, seen from one browser.
struct Fixture {
    routes: Router,
    cookies: HashMap<String, String>,
    issuer: String,
    token: String,
    client_id: String,
}

impl Fixture {
    async fn start(database: &Database) -> Self {
        let components = open(database).await;
        let issuer = start_provider().await;
        let provider = Provider {
            issuer: issuer.clone(),
            client_id: "relay".into(),
            client_secret: PROVIDER_SECRET.into(),
            groups: vec!["staff".into()],
            ..Provider::default()
        };
        let declared = Tenant { name: tenant().to_string(), provider: Some(provider), ..Tenant::default() };
        let request = ApplyRequest { tenants: vec![declared], ..ApplyRequest::default() };
        apply(&components.store, &components.tenants, request).await.unwrap();
        let mut tx = components.store.begin(&tenant()).await.unwrap();
        let holder = Principal::new(admin::add_named(&mut tx, "desk").await.unwrap());
        let (_, token) = tokens::create_bearer(&mut tx, &holder, None).await.unwrap();
        tx.commit().await.unwrap();

        let routes = AuthService(components).serve().await.unwrap().http;
        let mut it = Self { routes, cookies: HashMap::new(), issuer, token, client_id: String::new() };
        let metadata =
            json!({"redirect_uris": ["https://client.test/"], "token_endpoint_auth_method": "none"});
        it.client_id = it.send("POST", "/oauth/register", &metadata.to_string()).await.field("client_id");
        it
    }

    async fn send(&mut self, method: &str, path: &str, body: &str) -> Answer {
        let cookies: Vec<_> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(header::ORIGIN, ORIGIN)
            .header(header::COOKIE, cookies.join("; "))
            .extension(Arrival { origin: ORIGIN.parse().unwrap(), address: [127, 0, 0, 1].into() })
            .body(Body::from(body.to_owned()));
        let (parts, body) = self.routes.call(request.unwrap()).await.unwrap().into_parts();
        for line in parts.headers.get_all(header::SET_COOKIE).iter().map(|line| line.to_str().unwrap()) {
            let (name, value) = line.split(';').next().unwrap().split_once('=').unwrap();
            if line.contains("Max-Age=0") {
                self.cookies.remove(name);
            } else {
                self.cookies.insert(name.into(), value.into());
            }
        }
        Answer {
            status: parts.status.as_u16(),
            location: parts.headers.get(header::LOCATION).map_or("", |it| it.to_str().unwrap()).into(),
            body: String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap(),
        }
    }

    async fn authorize(&mut self, method: &str, form: &str) -> Answer {
        let path = format!(
            "/oauth/authorize?response_type=code&state=s&client_id={}&code_challenge={}&code_challenge_method=S256",
            self.client_id,
            BASE64.encode(Sha256::digest("verifier"))
        );
        self.send(method, &path, form).await
    }

    async fn as_client(&mut self, path: &str, form: &str) -> Answer {
        let form = format!("client_id={}&{form}", self.client_id);
        self.send("POST", path, &form).await
    }

    async fn redeem(&mut self, allowed: &Answer) -> Answer {
        let form =
            format!("grant_type=authorization_code&code_verifier=verifier&code={}", allowed.query("code"));
        self.as_client("/oauth/token", &form).await
    }

    async fn refresh(&mut self, granted: &Answer) -> Answer {
        let form = format!("grant_type=refresh_token&refresh_token={}", granted.field("refresh_token"));
        self.as_client("/oauth/token", &form).await
    }

    /// Returns from the provider as `subject`, who is in the group of that name.
    async fn call_back(&mut self, sent: &Answer, subject: &str) -> Answer {
        let path =
            format!("/oauth/callback?state={}&code={subject}.{}", sent.query("state"), sent.query("nonce"));
        self.send("GET", &path, "").await
    }
}

fn signed_by(issuer: &str, mut claims: Value) -> String {
    claims["iss"] = issuer.into();
    claims["aud"] = "relay".into();
    claims["iat"] = (now_ms() / 1_000).into();
    claims["exp"] = (now_ms() / 1_000 + 60).into();
    let key = EncodingKey::from_secret(PROVIDER_SECRET.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &key).unwrap()
}

/// Its authorization codes are `subject.nonce`. Returns its issuer.
async fn start_provider() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let issuer = format!("http://{}", listener.local_addr().unwrap());
    let metadata = Json(json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/authorize"),
        "token_endpoint": format!("{issuer}/token"),
        "jwks_uri": format!("{issuer}/keys"),
        "id_token_signing_alg_values_supported": ["HS256"],
    }));
    let signer = issuer.clone();
    let exchange = |Form(form): Form<HashMap<String, String>>| async move {
        let (subject, nonce) = form["code"].split_once('.').unwrap();
        let id_token = signed_by(&signer, json!({"sub": subject, "groups": [subject], "nonce": nonce}));
        Json(json!({"access_token": "unused", "id_token": id_token}))
    };
    let routes = Router::new()
        .route("/.well-known/openid-configuration", get(metadata))
        .route("/token", post(exchange));
    tokio::spawn(axum::serve(listener, routes).into_future());
    issuer
}

tabwire_testbed::on_each_database! {
    async fn a_consent_counts_only_for_the_member_it_names_while_they_are_signed_in(database: &Database) {
        let mut it = Fixture::start(database).await;
        assert_eq!(it.send("POST", "/oauth/sign-in", "token=wrong").await.status, 403);
        let form = format!("token={}", it.token);
        assert_eq!(it.send("POST", "/oauth/sign-in?then=//other.test", &form).await.location, "/console");
        assert!(it.authorize("GET", "").await.body.contains("Allow as <bdi>desk"));
        for form in ["choice=allow", "choice=allow&user=other", "choice=token&token=wrong"] {
            assert_eq!(it.authorize("POST", form).await.status, 403, "{form}");
        }
        assert_eq!(it.authorize("POST", "choice=deny").await.query("error"), "access_denied");
        let allowed = it.authorize("POST", "choice=allow&user=desk").await;
        assert_eq!([allowed.query("state"), allowed.query("iss")], ["s", ORIGIN]);
        assert_eq!(it.redeem(&allowed).await.status, 200);

        let copied = it.cookies.clone();
        assert_eq!(it.send("POST", "/oauth/sign-out", "then=/pair").await.location, "/pair");
        assert_eq!(Vec::from_iter(it.cookies.keys()), ["__Host-tabwire.default.switch"]);
        it.cookies = copied;
        assert_eq!(it.authorize("POST", "choice=allow&user=desk").await.location, "");
    }

    async fn a_clients_sign_in_ends_on_reuse_and_on_revocation(database: &Database) {
        let mut it = Fixture::start(database).await;
        let form = format!("choice=token&token={}", it.token);
        for ending in ["code", "refresh token", "revocation"] {
            let allowed = it.authorize("POST", &form).await;
            let first = it.redeem(&allowed).await;
            let second = it.refresh(&first).await;
            let third = it.refresh(&second).await;
            assert_eq!(it.refresh(&second).await.field("refresh_token"), third.field("refresh_token"));
            match ending {
                "code" => assert_eq!(it.redeem(&allowed).await.status, 400),
                "refresh token" => assert_eq!(it.refresh(&first).await.status, 400),
                _ => {
                    let form = format!("token={}", third.field("access_token"));
                    assert_eq!(it.as_client("/oauth/revoke", &form).await.status, 200);
                }
            }
            assert_eq!(it.refresh(&third).await.field("error"), "invalid_grant", "{ending}");
        }
    }

    async fn the_provider_decides_each_consent_and_can_sign_a_client_out(database: &Database) {
        let mut it = Fixture::start(database).await;
        let first_tab = it.authorize("POST", "choice=provider").await;
        let second_tab = it.authorize("POST", "choice=provider").await;
        assert_eq!(first_tab.query("prompt"), "");
        let refused = it.call_back(&second_tab, "outsider").await;
        assert!(refused.status == 403 && refused.body.contains("is not a member"));
        let next = refused.body.split(r#"name="next" value=""#).nth(1).unwrap().split('"').next().unwrap();
        let form = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("choice", "provider"), ("next", next)])
            .finish();
        let retry = it.send("POST", "/oauth/sign-in", &form).await;
        assert_eq!(retry.query("prompt"), "login");
        assert_eq!(it.call_back(&retry, "staff").await.query("state"), "s");

        let allowed = it.call_back(&first_tab, "staff").await;
        assert_eq!(Vec::from_iter(it.cookies.keys()), ["__Host-tabwire.default.session"]);
        assert_eq!(it.call_back(&first_tab, "staff").await.status, 400);
        assert_eq!(it.authorize("POST", "choice=allow&user=staff").await.location, "");
        let granted = it.redeem(&allowed).await;
        let granted = it.refresh(&granted).await;

        let events = json!({"http://schemas.openid.net/event/backchannel-logout": {}});
        for (claims, status) in [(json!({"sub": "staff"}), 400), (json!({"sub": "staff", "events": events}), 200)] {
            let form = format!("logout_token={}", signed_by(&it.issuer, claims));
            assert_eq!(it.send("POST", "/oauth/backchannel-logout", &form).await.status, status);
        }
        assert_eq!(it.refresh(&granted).await.field("error"), "invalid_grant");
    }
}
