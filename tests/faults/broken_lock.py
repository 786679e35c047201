"""SQL that takes the cluster's lock away from a product that is itself unchanged."""

# `FOR UPDATE` on a view of a function locks no row. Without more, primary keys would do some of
# the lock's work, so each reader gets ids of its own and holdings need not be unique. The pause
# comes after a writer has planned, and makes it likely that another plans meanwhile.
BREAK_THE_LOCK = """
    LOCK scheduling_ledger;
    ALTER TABLE scheduling_holding DROP CONSTRAINT scheduling_holding_pkey;
    ALTER TABLE scheduling_ledger RENAME TO ledger;
    CREATE SEQUENCE ids START 2000000000 INCREMENT 1000;

    CREATE FUNCTION unlocked() RETURNS SETOF ledger LANGUAGE plpgsql AS $$
        DECLARE found ledger := (SELECT ledger FROM ledger);
        BEGIN
            IF current_setting('transaction_read_only') = 'off' THEN
                found.next_id := nextval('ids');
            END IF;
            RETURN NEXT found;
        END $$;
    CREATE VIEW scheduling_ledger AS SELECT * FROM unlocked();

    CREATE FUNCTION overwrite() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM pg_sleep(0.1);
            UPDATE ledger SET revision = greatest(revision, NEW.revision), summoned = NEW.summoned;
            RETURN NEW;
        END $$;
    CREATE TRIGGER overwrite INSTEAD OF UPDATE ON scheduling_ledger
        FOR EACH ROW EXECUTE FUNCTION overwrite();
"""
