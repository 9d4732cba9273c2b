-- A number that rises whenever someone is removed, or their id passes to another account. A restoration leaves it.
CREATE TABLE auth_removals (
    tenant  TEXT   NOT NULL,
    user_id TEXT   NOT NULL,
    number  BIGINT NOT NULL,
    PRIMARY KEY (tenant, user_id),
    FOREIGN KEY (tenant, user_id) REFERENCES auth_people (tenant, user_id) ON DELETE CASCADE
);
CREATE INDEX auth_removals_by_number ON auth_removals (tenant, number);
