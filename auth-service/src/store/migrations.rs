//! This service's tables.

use tabwire_platform::sql::Migration;

pub const MIGRATIONS: &[Migration] = &[
    (1, "tenants", include_str!("../../migrations/1_tenants.sql")),
    (2, "guests", include_str!("../../migrations/2_guests.sql")),
    (3, "identities", include_str!("../../migrations/3_identities.sql")),
    (4, "sign ins", include_str!("../../migrations/4_sign_ins.sql")),
    (10, "generations", include_str!("../../migrations/10_generations.sql")),
    (11, "requests", include_str!("../../migrations/11_requests.sql")),
    (12, "removals", include_str!("../../migrations/12_removals.sql")),
];
