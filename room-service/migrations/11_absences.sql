ALTER TABLE room_rooms ADD COLUMN path TEXT NOT NULL DEFAULT '';
ALTER TABLE room_rooms ADD COLUMN adapter_version TEXT NOT NULL DEFAULT '';
ALTER TABLE room_rooms ADD COLUMN in_front_at BIGINT;
-- Its page user was denied or revoked, or has detached.
ALTER TABLE room_rooms ADD COLUMN is_unlisted BIGINT NOT NULL DEFAULT 0;
-- An Absence of link.proto, if the page said that it was leaving.
ALTER TABLE room_rooms ADD COLUMN departure BIGINT;
-- Set while no replica has the room in memory: when one must load it, if nobody asks for it first.
ALTER TABLE room_rooms ADD COLUMN parked_until BIGINT;
-- How far the database's clock was ahead of the one by which the room's times were written, if that is known.
ALTER TABLE room_rooms ADD COLUMN clock_offset BIGINT;
