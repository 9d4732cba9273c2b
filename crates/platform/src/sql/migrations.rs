//! Bringing a service's tables up to date.

use anyhow::{Context as _, Result};
use sqlx::{
    AnyPool as Pool, SqlStr,
    migrate::{self, MigrationType, Migrator},
};

/// A version, a description and the SQL. Once released, none of them may change.
pub type Migration = (i64, &'static str, &'static str);

/// Replicas that start together take turns, by a lock in PostgreSQL.
pub async fn migrate(pool: &Pool, service: &str, migrations: &[Migration]) -> Result<()> {
    // sqlx's macro does the same, but makes Cargo compile both database drivers twice.
    let migrations = migrations.iter().map(|&(version, description, sql)| {
        migrate::Migration::new(
            version,
            description.into(),
            MigrationType::Simple,
            SqlStr::from_static(sql),
            false,
        )
    });
    let mut migrator = Migrator::with_migrations(migrations.collect());
    migrator.dangerous_set_table_name(format!("{service}_migrations"));
    // A later release's migrations are not an error: the old one restarts during an upgrade, and after a rollback.
    migrator.set_ignore_missing(true);
    migrator.run(pool).await.with_context(|| format!("cannot bring the {service} tables up to date"))
}
