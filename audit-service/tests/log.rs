#![cfg(test)]

use tabwire_platform::{
    grpc::{self, Link},
    sql::{self, Pool},
};
use tabwire_proto::audit::{
    AppendRequest, Kind, ListRequest, Record, VerifyReply, VerifyRequest, audit_client::AuditClient,
    verify_reply::fault,
};
use tabwire_testbed::Database;

struct Log {
    client: AuditClient<Link>,
    pool: Pool,
}

impl Log {
    async fn new(database: &Database) -> Self {
        let pool = sql::open(database.url(), database.folder()).await.unwrap();
        let routes = tabwire_audit_service::start(pool.clone()).await.unwrap();
        Self { client: AuditClient::new(grpc::in_process(routes)), pool }
    }

    async fn append(&mut self, records: impl IntoIterator<Item = Record>) {
        self.client.append(AppendRequest { records: records.into_iter().collect() }).await.unwrap();
    }

    async fn verify(&mut self, tenant: &str) -> VerifyReply {
        self.client.verify(VerifyRequest { tenant: tenant.into() }).await.unwrap().into_inner()
    }
}

fn outcome(tenant: &str, number: u32) -> Record {
    Record {
        tenant: tenant.into(),
        kind: Kind::Outcome.into(),
        id: format!("call{number}"),
        at_ms: 1_000,
        tool: "draw'); --".into(),
        outcome: "ok".into(),
        ..Record::default()
    }
}

tabwire_testbed::on_each_database! {
    async fn each_tenant_has_its_own_chain_and_a_repeat_is_skipped(database: &Database) {
        let mut log = Log::new(database).await;
        log.append([outcome("a", 1), outcome("b", 1), outcome("a", 2)]).await;
        log.append([outcome("a", 2), Record { kind: Kind::Gap.into(), ..outcome("a", 2) }]).await;

        let listed =
            log.client.list(ListRequest { tenant: "a".into(), after_seq: 1 }).await.unwrap().into_inner();
        assert_eq!(listed.entries.iter().map(|entry| entry.seq).collect::<Vec<_>>(), [2, 3]);
        assert_eq!(listed.entries[0].record, Some(outcome("a", 2)));

        let (a, b) = (log.verify("a").await, log.verify("b").await);
        assert_eq!((a.intact, a.gaps, a.fault), (3, 1, None));
        assert_eq!((b.intact, b.gaps, b.fault), (1, 0, None));
        assert_eq!(log.verify("nobody").await, VerifyReply::default());
    }

    async fn verifies_a_log_longer_than_one_page(database: &Database) {
        let mut log = Log::new(database).await;
        log.append((0..2_100).map(|number| outcome("a", number))).await;
        let report = log.verify("a").await;
        assert_eq!((report.intact, report.fault), (2_100, None));
    }

    async fn names_the_first_record_that_was_changed_or_removed(database: &Database) {
        for (tampering, kind, seq) in [
            ("UPDATE audit_records SET user_id = 'other' WHERE seq >= 2", fault::Kind::Changed, 2),
            ("UPDATE audit_records SET at_ms = 5 WHERE seq = 4", fault::Kind::Changed, 4),
            ("UPDATE audit_records SET role = tool, tool = '' WHERE seq = 3", fault::Kind::Changed, 3),
            ("DELETE FROM audit_records WHERE seq = 1", fault::Kind::Missing, 1),
            ("DELETE FROM audit_records WHERE seq = 3", fault::Kind::Missing, 3),
            ("DELETE FROM audit_records WHERE seq = 4", fault::Kind::Missing, 4),
            ("DELETE FROM audit_records", fault::Kind::Missing, 1),
            ("DELETE FROM audit_heads", fault::Kind::Changed, 4),
        ] {
            let mut log = Log::new(database).await;
            sqlx::raw_sql("DELETE FROM audit_records; DELETE FROM audit_heads").execute(&log.pool).await.unwrap();
            log.append((1..=4).map(|number| outcome("a", number))).await;
            sqlx::query(tampering).execute(&log.pool).await.unwrap();
            let fault = log.verify("a").await.fault.expect(tampering);
            assert_eq!((fault.kind(), fault.seq), (kind, seq), "{tampering}");
        }
    }

    async fn replicas_that_start_and_append_at_once_make_one_chain(database: &Database) {
        // SQLite is never shared by replicas, and has no lock for migrations.
        if database.url().is_none() {
            Log::new(database).await;
        }
        let mut logs = futures::future::join_all((0..4).map(|_| Log::new(database))).await;
        let appends = logs.iter_mut().zip(0..).map(async |(log, replica)| {
            for batch in 0..10 {
                log.append([outcome("b", batch), outcome("a", replica * 10 + batch)]).await;
            }
        });
        futures::future::join_all(appends).await;
        let (a, b) = (logs[0].verify("a").await, logs[0].verify("b").await);
        assert_eq!((a.intact, a.fault, b.intact, b.fault), (40, None, 10, None));
    }
}
