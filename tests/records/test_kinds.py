"""A new kind of record needs its type and its fold, and nothing else lists the kinds."""

import shutil
import subprocess
import sys
from pathlib import Path

import gerede

KIND = """
class Pin(Record, tag="pin", kw_only=True):
    path, role = "pins", Role.AGENT

    place: Name

    def subjects(self) -> tuple[str, ...]:
        return (subject("x", self.place),)


"""
FOLD = """

class Pins(Fold):
    family = "x"

    sources: set[str] = set()

    def add(self, record: Record) -> None:
        self.sources.add(record.source)
"""
PROGRAM = """
import sys, gerede
from gerede.model.agents import Pins
from gerede.work import finish
from gerede_node.api import openapi, routes
from tests.support.stores import Desk
from pathlib import Path

with gerede.open(sys.argv[1], source="scout") as client:
    first, _ = client.write("pins", [{"place": "db"}, {"place": "db", "source": "probe"}])
    client.retract(first)
    assert len(list(client.records(kind="pin"))) == 2
desk = Desk(Path(sys.argv[1]), cluster="gerede")
assert finish(desk.views.folds.of(Pins, "db")).sources == {"probe"}
assert "agent" in openapi.document(routes.ROUTES)["paths"]["/v1/pins"]["post"]["description"]
"""


def test_a_new_kind_is_served_folded_and_described_after_an_edit_to_two_files(tmp_path):
    with gerede.open(tmp_path / "space", source="scout") as client:
        client.say("written before the kind existed", True)
    source = shutil.copytree(Path(gerede.__file__).parent, tmp_path / "gerede")
    kinds, folds = source / "records/kinds.py", source / "model/agents.py"
    kinds.write_text(kinds.read_text().replace("def _kinds(", KIND + "def _kinds("))
    folds.write_text(folds.read_text() + FOLD)
    (tmp_path / "tests").symlink_to(Path(__file__).parents[1])
    subprocess.run([sys.executable, "-c", PROGRAM, "space"], cwd=tmp_path, check=True)
