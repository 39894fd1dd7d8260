-- The settings that each plugin declares with the type PASSWORD, as a connection's workers told them.
CREATE TABLE plugin_secrets (
    connection TEXT NOT NULL REFERENCES connections ON DELETE CASCADE,
    class      TEXT NOT NULL,
    settings   TEXT NOT NULL, -- JSON: an array of names
    asked_at   INTEGER NOT NULL, -- microseconds since 1970
    PRIMARY KEY (connection, class)
) STRICT, WITHOUT ROWID;

-- The version of the rules by which stored configs and traces were last masked.
CREATE TABLE masking (rules INTEGER NOT NULL) STRICT;
INSERT INTO masking VALUES (0);

-- It rises when a secret is saved, which changes nothing else that other processes could see.
ALTER TABLE connections ADD COLUMN secrets_revision INTEGER NOT NULL DEFAULT 0;

-- JSON: the pause operations, by workload, that windows which ended earlier have left to this one.
ALTER TABLE maintenance ADD COLUMN inherited TEXT NOT NULL DEFAULT '{}';
