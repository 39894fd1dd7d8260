-- The id that the system itself has for an operation, where it keeps its own.
ALTER TABLE operations ADD COLUMN remote TEXT;
CREATE UNIQUE INDEX one_entry_per_remote ON operations (connection, remote)
    WHERE remote IS NOT NULL;
CREATE INDEX unfinished_mirrors ON operations (connection)
    WHERE remote IS NOT NULL AND owner IS NULL AND operation ->> '$.ended_at' IS NULL;

-- The journal's order. An operation that was started elsewhere can be learnt of after later ones.
-- It is about the start, in microseconds since 1970; earlier rows only keep their order.
ALTER TABLE operations ADD COLUMN place INTEGER NOT NULL DEFAULT 0;
UPDATE operations SET place = sequence;
DROP INDEX operations_of_workload;
CREATE INDEX operations_of_workload ON operations (connection, workload, place);
CREATE INDEX operations_in_order ON operations (place);
