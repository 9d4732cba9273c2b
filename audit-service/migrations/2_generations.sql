-- The first generation of the tenant whose records the log takes. It replaces deleted_at_ms and is_erased.
ALTER TABLE audit_heads ADD COLUMN generation BIGINT NOT NULL DEFAULT 0;

-- The key was made in place of one that was lost.
ALTER TABLE audit_keys ADD COLUMN was_reset BIGINT NOT NULL DEFAULT 0;
