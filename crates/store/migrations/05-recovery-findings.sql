-- The number of the latest finding of a recovery that a person has said yes to.
ALTER TABLE operations ADD COLUMN accepted_finding INTEGER;

-- A recovery named its method by the key that held the method's state. It now has a name for the
-- method, and keeps what it has learnt beside that, since a run can use both.
UPDATE operations SET operation = json_set(
    operation,
    '$.procedure.work.of.dead_letters', json_object(
        'topic', operation ->> '$.procedure.work.of.method."dead-letter".topic',
        'read_to', operation -> '$.procedure.work.of.method."dead-letter".read_to',
        'is_followed', json('true'),
        'is_used', json('true')),
    '$.procedure.work.of.strays', json_object('ranges', json((
        SELECT json_group_array(json_object(
            'topic', value ->> '$.topic',
            'partition', value ->> '$.partition',
            'from', value ->> '$.offset',
            'until', CAST((value ->> '$.offset') + 1 AS TEXT)))
        FROM json_each(operation, '$.procedure.work.of.method."dead-letter".strays')))),
    '$.procedure.work.of.round', json('{"mode": {"tolerant": {"in_sink": false}}, "settings": {}, "lettered": []}'),
    '$.procedure.work.of.method', 'dead-letter')
WHERE operation ->> '$.procedure.work.of.method."dead-letter"' IS NOT NULL;

UPDATE operations SET operation = json_set(
    operation,
    '$.procedure.work.of.narrowing',
        json_object('candidates', operation -> '$.procedure.work.of.method.skip.candidates'),
    '$.procedure.work.of.method', 'step')
WHERE operation ->> '$.procedure.work.of.method.skip' IS NOT NULL;

-- Its records were all saved before it began. One that is still at work has only forecasts to go by,
-- so it is rolled back.
UPDATE operations SET operation = json_set(
    operation,
    '$.procedure.work.of.file', operation ->> '$.procedure.work.of.saved_to',
    '$.procedure.work.of.phase', 'stopped',
    '$.procedure.stage',
        iif(operation ->> '$.procedure.stage' = 'work', 'last-look', operation ->> '$.procedure.stage'),
    '$.steps', json(iif(
        operation ->> '$.procedure.stage' = 'work',
        (SELECT json_group_array(json(value)) FROM json_each(operation, '$.steps') WHERE value ->> '$.phase' != 'unsent'),
        operation -> '$.steps')))
WHERE operation ->> '$.procedure.work.work' = 'recovery';
