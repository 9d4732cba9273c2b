-- Its tenant's, so that a new tenant of the same name does not inherit the room.
ALTER TABLE room_rooms ADD COLUMN generation BIGINT NOT NULL DEFAULT 0;
