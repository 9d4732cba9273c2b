CREATE TABLE auth_users (
    tenant  TEXT NOT NULL,
    user_id TEXT NOT NULL,
    name    TEXT NOT NULL,
    PRIMARY KEY (tenant, user_id)
);

CREATE TABLE auth_tokens (
    tenant        TEXT   NOT NULL,
    token_id      TEXT   NOT NULL,
    digest        TEXT   NOT NULL,
    user_id       TEXT   NOT NULL,
    created_at_ms BIGINT NOT NULL,
    PRIMARY KEY (tenant, token_id),
    UNIQUE (tenant, digest),
    FOREIGN KEY (tenant, user_id) REFERENCES auth_users (tenant, user_id)
);

-- One row. It rises with each revocation, which tells the gateways to verify their cached tokens again.
CREATE TABLE auth_revocations (generation BIGINT NOT NULL);
INSERT INTO auth_revocations (generation) VALUES (0);

CREATE TABLE auth_session_keys (
    key_id BIGINT NOT NULL PRIMARY KEY,
    secret TEXT   NOT NULL
);
