//! This service's tables.

use tabwire_platform::sql::Migration;

pub const MIGRATIONS: &[Migration] = &[
    (1, "rooms", include_str!("../../migrations/1_rooms.sql")),
    (10, "generations", include_str!("../../migrations/10_generations.sql")),
];
