"""Every state that the allocations were ever committed in, as the database itself recorded it.

The record is made by triggers, so it has all that was committed and nothing that was rolled back,
whichever process wrote it and however that process ended.
"""

import sqlite3
from collections import Counter
from contextlib import closing
from itertools import groupby
from operator import itemgetter

import msgspec
import psycopg

from cluster.resources.booking import Booking
from cluster.resources.kinds import WHOLE_CARD
from tests.faults.fleet import Tally, thing
from tests.support.processes import wait_for

_COLUMNS = "revision, id, node, booking, phase, status"
_RECORD = f"""
    INSERT INTO history ({_COLUMNS})
    VALUES (NEW.revision, NEW.id, NEW.node, NEW.booking, NEW.phase, NEW.status);
"""
_TABLE = """
    CREATE TABLE history (
        position {} PRIMARY KEY,
        revision bigint, id bigint, node text, booking text, phase text, status text
    );
"""
_POSTGRES = f"""
    {_TABLE.format("bigserial")}
    CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN {_RECORD} RETURN NULL; END $$;
    CREATE TRIGGER record AFTER INSERT OR UPDATE ON scheduling_allocation
        FOR EACH ROW EXECUTE FUNCTION record();
"""
_SQLITE = f"""
    {_TABLE.format("integer")}
    CREATE TRIGGER record_insert AFTER INSERT ON scheduling_allocation BEGIN {_RECORD} END;
    CREATE TRIGGER record_update AFTER UPDATE ON scheduling_allocation BEGIN {_RECORD} END;
"""
_CUT = """
    SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()
"""


class Database:
    """The test's own way into an installation's database."""

    def __init__(self, server):
        self._server, self._url = server, server.env.get("DATABASE_URL")

    def connect(self):
        if self._url:
            return closing(psycopg.connect(self._url, autocommit=True))
        file = self._server.data_dir / "bayplan.sqlite3"
        return closing(sqlite3.connect(file, timeout=60, isolation_level=None))

    def rows(self, sql):
        with self.connect() as connection:
            return connection.execute(sql).fetchall()

    def cut_connections(self):
        """Returns once they have all ended."""
        cut = ", ".join(str(pid) for pid, _ in self.rows(_CUT)) or "0"
        wait_for(lambda: not self.rows(f"SELECT FROM pg_stat_activity WHERE pid IN ({cut})"))

    def start_recording(self):
        with self.connect() as connection:
            connection.execute(_POSTGRES) if self._url else connection.executescript(_SQLITE)


class History:
    def __init__(self, database):
        rows = database.rows(f"SELECT {_COLUMNS} FROM history ORDER BY revision, position")
        self.violations, self.counts = [], Counter()
        self._now, self._later = Tally(), Tally()
        self._ended = set()
        for revision, changes in groupby(rows, itemgetter(0)):
            self.violations += (f"revision {revision}: {words}" for words in self._take(changes))
            self.counts["commits"] += 1
        self.counts["allocations"] = len({row[1] for row in rows})
        self.full = self._now.full

    def _take(self, changes):
        """What may be running now must fit, and so must what will run once stops are confirmed."""
        latest = {id: state for _, id, *state in changes}
        for id, (node, booking, phase, status) in latest.items():
            claim = _claim(node, msgspec.json.decode(booking, type=Booking))
            if phase == "ended":
                self._ended.add(id)
            elif id in self._ended:
                yield f"allocation {id} is live again after it ended"
            self._now.hold(id, {} if phase == "ended" or status == "blocked" else claim)
            self._later.hold(id, {} if phase in ("ended", "stopping") else claim)
        yield from {*self._now.excesses(latest), *self._later.excesses(latest)}


def _claim(node, booking):
    claim = Counter()
    for resource in booking.amounts.keys() & {"memory", "licence"}:
        claim[thing(node, resource)] += booking.amounts[resource]
    for held in booking.items:
        claim.update(thing(node, held.resource, item) for item in held.items)
    for card in booking.cards:
        claim[thing(node, "gpu", card.id)] += WHOLE_CARD if card.whole else card.thousandths
    return claim
