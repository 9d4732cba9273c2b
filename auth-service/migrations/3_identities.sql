-- Who they were at a provider that the tenant has left, in case it returns there.
ALTER TABLE auth_people ADD COLUMN former_issuer TEXT NOT NULL DEFAULT '';
ALTER TABLE auth_people ADD COLUMN former_subject TEXT NOT NULL DEFAULT '';
-- An administrator chose their name, so the provider's does not replace it.
ALTER TABLE auth_people ADD COLUMN is_renamed BIGINT NOT NULL DEFAULT 0;
CREATE INDEX auth_people_by_name ON auth_people (tenant, name_key);

-- Someone who was removed and then listed again under another id has been let back in.
UPDATE auth_people SET is_blocked = 0 WHERE is_blocked <> 0 AND (
    email <> '' AND (tenant, email) IN (
        SELECT tenant, email FROM auth_people WHERE removed_at_ms IS NULL AND source <> 'provider')
    OR (tenant, COALESCE(NULLIF(subject, ''), NULLIF(seen_subject, ''))) IN (
        SELECT tenant, COALESCE(NULLIF(subject, ''), seen_subject) FROM auth_people
        WHERE removed_at_ms IS NULL AND source <> 'provider'));

-- These left when the issuer changed, and the same subject at the new one is someone else.
UPDATE auth_people SET subject = ''
WHERE source = 'provider' AND seen_subject = '' AND removed_at_ms IS NOT NULL AND is_blocked = 0;
