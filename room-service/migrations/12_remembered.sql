-- The grants that browsers remember. One that has ended keeps its row until the sweep, so that no page can store
-- it again.
CREATE TABLE room_remembered (
    tenant     TEXT   NOT NULL,
    generation BIGINT NOT NULL,
    user_id    TEXT   NOT NULL,
    origin     TEXT   NOT NULL,
    -- Whom the page's token names, or empty.
    page_user  TEXT   NOT NULL,
    -- Of the browser's secret.
    digest     TEXT   NOT NULL,
    -- The user's, in hex, since a name may hold any character.
    name       TEXT   NOT NULL,
    -- The user's last removal from the tenant, when this was made. A later one ends it.
    removal    BIGINT NOT NULL,
    is_ended   BIGINT NOT NULL,
    -- By the database's clock. A tab that shows the secret renews `seen_at`.
    made_at    BIGINT NOT NULL,
    seen_at    BIGINT NOT NULL,
    PRIMARY KEY (tenant, user_id, generation, origin, page_user, digest)
);
CREATE INDEX room_remembered_by_age ON room_remembered (seen_at);
