-- For a sign-in through the provider: the subject, and the provider's own session if it named one.
ALTER TABLE auth_tokens ADD COLUMN provider_subject TEXT NOT NULL DEFAULT '';
ALTER TABLE auth_tokens ADD COLUMN provider_session TEXT NOT NULL DEFAULT '';
UPDATE auth_tokens SET provider_subject = (
    SELECT seen_subject FROM auth_people
    WHERE auth_people.tenant = auth_tokens.tenant AND auth_people.user_id = auth_tokens.user_id)
WHERE kind <> 'KIND_BEARER' AND parent_id IS NULL;
CREATE INDEX auth_tokens_by_provider_subject ON auth_tokens (tenant, provider_subject);
CREATE INDEX auth_tokens_by_provider_session ON auth_tokens (tenant, provider_session);

-- The provider's refresh token, encrypted under SECRET_KEY. Empty if it gave none.
ALTER TABLE auth_grants ADD COLUMN provider_token TEXT NOT NULL DEFAULT '';
-- When the provider last vouched for the person, and when it was last asked to.
ALTER TABLE auth_grants ADD COLUMN vouched_at_ms BIGINT NOT NULL DEFAULT 0;
ALTER TABLE auth_grants ADD COLUMN asked_at_ms BIGINT NOT NULL DEFAULT 0;
-- Counting from a client's last use signs nobody out at the upgrade.
UPDATE auth_grants SET vouched_at_ms = refreshed_at_ms;

-- The provider's logout tokens that were acted on, for as long as one could be sent again.
CREATE TABLE auth_logouts (
    tenant        TEXT   NOT NULL,
    digest        TEXT   NOT NULL,
    expires_at_ms BIGINT NOT NULL,
    PRIMARY KEY (tenant, digest)
);

-- For the copy of a metadata document, whose URL is its client_id.
ALTER TABLE auth_clients ADD COLUMN fetched_at_ms BIGINT NOT NULL DEFAULT 0;
ALTER TABLE auth_clients ADD COLUMN fresh_until_ms BIGINT NOT NULL DEFAULT 0;
