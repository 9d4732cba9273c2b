use tabwire_platform::keyring::Keyring;
use tabwire_testbed::Database;

use super::*;
use crate::{
    AuthService,
    components::Components,
    members::admin,
    oauth::OAuthServer,
    tests::{open, tenant},
};

fn grants(service: &Components) -> Grants {
    OAuthServer::new(service).unwrap().grants
}

fn requester() -> Requester {
    Requester { tenant: tenant(), client_id: "client".into(), resource: "https://relay.test/mcp".into() }
}

/// Signs a new member's client in, and returns its refresh token.
async fn sign_in(grants: &Grants, provider_token: Option<&str>) -> String {
    let mut tx = grants.store.begin(&tenant()).await.unwrap();
    let principal = Principal::new(admin::add_named(&mut tx, "member").await.unwrap());
    tx.commit().await.unwrap();
    let Requester { tenant, client_id, resource } = requester();
    let authorization = Authorization {
        client_id,
        client_name: "Client".into(),
        redirect_uri: "https://client.test/".parse().unwrap(),
        challenge: BASE64.encode(Sha256::digest("verifier")),
        state: None,
    };
    let code =
        grants.issue_code(&tenant, &resource, &authorization, &principal, provider_token).await.unwrap();
    grants.redeem_code(&requester(), &code, "verifier", None).await.ok().unwrap().refresh_token
}

/// Returns the next refresh token, or the error's code.
async fn refresh(grants: &Grants, token: &str) -> Result<String, &'static str> {
    grants.refresh(&requester(), token).await.map(|granted| granted.refresh_token).map_err(|error| error.code)
}

tabwire_testbed::on_each_database! {
    async fn the_grace_period_allows_for_clock_skew_and_a_wrong_clock_does_not_extend_it(database: &Database) {
        let service = open(database).await;
        let grants = grants(&service);
        let day_ms = DAY_MS as i64;
        for (clock_error_ms, is_in_grace) in [(5_000, true), (-5_000, true), (day_ms, false), (-day_ms, false)] {
            let first = sign_in(&grants, None).await;
            let second = refresh(&grants, &first).await.unwrap();
            let shift = sqlx::query("UPDATE auth_grants SET refreshed_at_ms = refreshed_at_ms + $1");
            shift.bind(clock_error_ms).execute(&grants.store.pool).await.unwrap();

            let expected = if is_in_grace { Ok(second.clone()) } else { Err("invalid_grant") };
            assert_eq!(refresh(&grants, &first).await, expected, "{clock_error_ms}");
            assert_eq!(refresh(&grants, &second).await.is_ok(), is_in_grace, "reuse ends the sign-in");
        }
    }

    async fn a_key_reset_ends_only_the_sign_ins_that_hold_a_providers_refresh_token(database: &Database) {
        let service = open(database).await;
        let without = sign_in(&grants(&service), None).await;
        let with = sign_in(&grants(&service), Some("the provider's")).await;
        let with = refresh(&grants(&service), &with).await.unwrap();

        let Store { pool, audit } = service.store.clone();
        let new_key = Keyring::new(&"n".repeat(32)).unwrap();
        AuthService::reset(&service.settings, pool.clone(), new_key.clone(), audit.clone(), "").await.unwrap();
        let grants = grants(&AuthService::open(&service.settings, pool, new_key, audit).await.unwrap().0);
        assert_eq!(refresh(&grants, &with).await, Err("invalid_grant"));
        assert!(refresh(&grants, &without).await.is_ok());
    }
}
