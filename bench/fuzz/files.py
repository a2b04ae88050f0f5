"""An input is a user's file: a table to import as each of three kinds, and a scenario."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path
from random import Random

from bench.fuzz.trees import EXTREMES
from gerede.errors import ScenarioError
from gerede.records import blocks, requests
from gerede.records.kinds import Slot
from gerede.records.roles import OWNER
from gerede.simulator import scenario
from gerede_node.tables import formats
from gerede_node.tables.habits import Habits
from gerede_node.tables.layout import Layout
from gerede_node.tables.mapping import Destination, Mapper
from gerede_node.tables.rows import BadFile, Reading

SLOTS = {"f": Slot(mode="fused"), "e": Slot(mode="estimate"), "s": Slot(type="set")}
TABLES = [
    'Votes\n\nSource;Claim;Belief;At\na;"c;1";0,5;31.01.2026 09:30\nb;c;50 %;2026-01-31T09:30Z\n',
    "source,agent,score,at\r\na,b,1,1769851800\r\na,c,0.5,Jan 31 2026 9:30 PM\r\n",
    'source\ttype\tcase\tslot\tvalue\na\tt\tc\te\t1 000.5\na\tt\tc\ts\t["x"]\na\tt\tc\tf\t"x\n',
    '{"source":"a","claim":"c","vote":"yes","at":"1/31/2026"}\n',
    '[{"source":"a","type":"t","case":7,"slot":"f","value":{"k":null}}]',
]


class Target:
    def seeds(self) -> list[bytes]:
        examples = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))
        return [*map(str.encode, TABLES), *map(Path.read_bytes, examples)]

    def mutate(self, data: bytes, rng: Random) -> bytes:
        start = rng.randrange(len(data))
        return b"%b%b%b" % (data[:start], str(rng.choice(EXTREMES)).encode(), data[start + 4 :])

    def check(self, data: bytes) -> None:
        if b"[[" in data:
            with suppress(ScenarioError):
                scenario.parse(data.decode(errors="replace"))
            return
        for path in ("opinions", "outcomes", "rows"):
            habits, notify = Habits(), [].append
            place = Destination(OWNER, lambda _: SLOTS)
            mapper = Mapper(path, Layout({}, {}), place, habits, notify)
            rows = formats.read(BytesIO(data), Reading(habits, mapper.columns.is_wanted, notify))
            with suppress(BadFile):
                for _, record in mapper.records(rows):
                    # What has passed the check must pass at the node.
                    requests.parse(blocks.encode(record), type(record))
