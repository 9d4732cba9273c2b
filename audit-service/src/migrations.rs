//! This service's tables.

use tabwire_platform::sql::Migration;

pub const MIGRATIONS: &[Migration] = &[
    (1, "log", include_str!("../migrations/1_log.sql")),
    (2, "generations", include_str!("../migrations/2_generations.sql")),
];
