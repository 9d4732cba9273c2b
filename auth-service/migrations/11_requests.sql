-- What each request with an idempotency key made, so that a repeat makes nothing more.
CREATE TABLE auth_requests (
    tenant  TEXT   NOT NULL,
    digest  TEXT   NOT NULL,
    -- A token's id, or a person's.
    made_id TEXT   NOT NULL DEFAULT '',
    -- The token's secret, encrypted under SECRET_KEY, until the first sweep after a minute.
    sealed  TEXT   NOT NULL DEFAULT '',
    at_ms   BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant, digest)
);
