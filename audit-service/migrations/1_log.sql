CREATE TABLE audit_records (
    tenant       TEXT   NOT NULL,
    seq          BIGINT NOT NULL,
    kind         TEXT   NOT NULL,
    id           TEXT   NOT NULL,
    at_ms        BIGINT NOT NULL,
    page_id      TEXT   NOT NULL,
    origin       TEXT   NOT NULL,
    user_id      TEXT   NOT NULL,
    client       TEXT   NOT NULL,
    role         TEXT   NOT NULL,
    tool         TEXT   NOT NULL,
    outcome      TEXT   NOT NULL,
    confirmed_in TEXT   NOT NULL,
    duration_ms  BIGINT NOT NULL,
    cause        TEXT   NOT NULL,
    hash         TEXT   NOT NULL,
    PRIMARY KEY (tenant, seq),
    UNIQUE (tenant, id, kind)
);

-- The end of each chain. An append locks this row, and a log that stops short of it was cut.
CREATE TABLE audit_heads (
    tenant TEXT   NOT NULL PRIMARY KEY,
    seq    BIGINT NOT NULL,
    hash   TEXT   NOT NULL
);
