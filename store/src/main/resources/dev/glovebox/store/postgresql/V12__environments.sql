-- An earlier node cannot open sealed variables, and would take sealed output and audit records for plain ones.
DO $$ BEGIN
    IF EXISTS (SELECT 1 FROM nodes WHERE NOT lost AND expires_at > extract(epoch FROM clock_timestamp()) * 1000) THEN
        RAISE object_in_use USING MESSAGE =
            'nodes of an earlier release are running, which could not read what this one seals; stop them all first';
    END IF;
END $$;

CREATE TABLE environments (
    sandbox_id TEXT COLLATE "C" PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE,
    sealed TEXT COLLATE "C" NOT NULL
);
