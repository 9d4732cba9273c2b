//! The administrators' gRPC methods: requests that are sent twice, and searches.

use std::sync::Arc;

use tabwire_platform::clock::now_ms;
use tabwire_proto::auth::{
    CreateTokenReply, CreateTokenRequest, FindPeopleRequest, ListTokensRequest, Member, PutMemberRequest,
    RemoveMemberRequest, RevokeTokenRequest, members_server::Members, revoke_token_request::Target,
    tokens_server::Tokens,
};
use tabwire_testbed::Database;
use tonic::{Code, Request, Response};

use super::{open, tenant};
use crate::{
    components::Components,
    members::guests,
    once,
    time::MINUTE_MS,
    tokens::{self, Principal},
};

async fn create_token(service: &Arc<Components>, user: &str, key: &str) -> Result<CreateTokenReply, Code> {
    let request = CreateTokenRequest {
        tenant: tenant().to_string(),
        user_name: user.into(),
        idempotency_key: key.into(),
        ..CreateTokenRequest::default()
    };
    let created = service.clone().create(Request::new(request)).await;
    created.map(Response::into_inner).map_err(|status| status.code())
}

async fn add_member(service: &Arc<Components>, key: &str) -> String {
    let request = PutMemberRequest {
        tenant: tenant().to_string(),
        member: Some(Member { name: "desk".into(), ..Member::default() }),
        create_only: true,
        idempotency_key: key.into(),
        ..PutMemberRequest::default()
    };
    service.clone().put(Request::new(request)).await.unwrap().into_inner().id
}

tabwire_testbed::on_each_database! {
    async fn a_repeat_gets_the_same_token_for_a_minute_and_never_a_revoked_one(database: &Database) {
        let service = open(database).await;
        let create = || create_token(&service, "desk", "key");
        let (first, second) = tokio::join!(create(), create());
        let (first, second) = (first.unwrap(), second.unwrap());
        assert_eq!((&first.secret, &first.token), (&second.secret, &second.token));

        let target = Some(Target::UserName("desk".into()));
        let request = RevokeTokenRequest { tenant: tenant().to_string(), target, actor: String::new() };
        assert_eq!(service.clone().revoke(Request::new(request)).await.unwrap().into_inner().revoked, 1);
        assert_ne!(create().await.unwrap().secret, first.secret);

        let pool = &service.store.pool;
        let age = sqlx::query("UPDATE auth_requests SET at_ms = at_ms - $1").bind(MINUTE_MS as i64 + 1);
        age.execute(pool).await.unwrap();
        assert_eq!(create().await.unwrap_err(), Code::AlreadyExists);
        once::sweep(pool, now_ms()).await.unwrap();
        let sealed: String = sqlx::query_scalar("SELECT sealed FROM auth_requests").fetch_one(pool).await.unwrap();
        assert_eq!(sealed, "");
    }

    async fn adding_or_removing_twice_touches_no_namesake(database: &Database) {
        let service = open(database).await;
        assert_eq!(tokio::join!(add_member(&service, "one"), add_member(&service, "one")), ("desk".into(), "desk".into()));
        let namesake = add_member(&service, "two").await;
        for _ in 0..2 {
            let request = RemoveMemberRequest { tenant: tenant().to_string(), actor: String::new(), user: "desk".into(), by_id: true };
            service.clone().remove(Request::new(request)).await.unwrap();
        }
        for (ids, search) in [(vec!["desk".into(), namesake.clone(), "none".into()], ""), (vec!["desk".into()], "ESK")] {
            let request = FindPeopleRequest { tenant: tenant().to_string(), ids, search: search.into() };
            let people = service.clone().find(Request::new(request)).await.unwrap().into_inner().people;
            let found: Vec<_> = people.into_iter().map(|it| (it.member.unwrap().id, it.removed)).collect();
            assert_eq!(found, [("desk".into(), true), (namesake.clone(), false)]);
        }
    }

    async fn tokens_are_found_by_id_or_holder_and_paged_newest_first(database: &Database) {
        let service = open(database).await;
        let older = create_token(&service, "Night Desk", "").await.unwrap().token.unwrap().id;
        let mut tx = service.store.begin(&tenant()).await.unwrap();
        let guest = Principal::new(guests::admit_by_name(&mut tx, "Day Desk", "").await.unwrap());
        let (newer, _) = tokens::create_bearer(&mut tx, &guest, None).await.unwrap();
        tx.commit().await.unwrap();

        let newest = ListTokensRequest { tenant: tenant().to_string(), newest_first: true, ..Default::default() };
        let list = async |request| {
            let page = Tokens::list(service.clone(), Request::new(request)).await.unwrap().into_inner();
            page.tokens.into_iter().map(|token| token.id).collect::<Vec<_>>()
        };
        let (both, id) = ([newer.id.to_string(), older.clone()], older.to_uppercase());
        for (search, found) in [("", &both[..]), ("DESK", &both), ("day d", &both[..1]), ("night d", &both[1..]), (&id, &both[1..]), ("%", &[])] {
            assert_eq!(list(ListTokensRequest { search: search.into(), ..newest.clone() }).await, found, "{search}");
        }
        let next = ListTokensRequest { after: newer.id.to_string(), after_created_at_ms: newer.created_at_ms, ..newest };
        assert_eq!(list(next).await, [older]);
    }
}
