-- How many tenants of this name have been deleted and erased.
ALTER TABLE auth_tenants ADD COLUMN generation BIGINT NOT NULL DEFAULT 0;

-- The position alone orders the outbox. It was the position within one change.
UPDATE auth_outbox SET position = ranked.place
FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY at_ms, position) AS place FROM auth_outbox) AS ranked
WHERE ranked.id = auth_outbox.id;
CREATE INDEX auth_outbox_by_position ON auth_outbox (position);
