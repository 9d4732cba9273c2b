-- These records have the guests' names.
CREATE INDEX audit_records_of_guests ON audit_records (tenant, user_id) WHERE action = 'guest_admitted';
