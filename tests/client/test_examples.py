import csv
import os
import subprocess
import sys
from math import prod
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(example, node):
    environment = os.environ | {"GEREDE_URL": node.url}
    command = [sys.executable, EXAMPLES / example]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_the_incident_is_misread_during_the_cut_and_solved_after_it(cluster):
    story = run("incident.py", cluster.nodes[0]).stdout
    assert "during the cut, the lead sees: dns" in story
    assert "after the heal, the lead sees: disk full" in story
    assert "fixer: the lead says disk full" in story
    assert story.count("after 21 outcomes") == 3


def test_the_ensemble_beats_the_majority_and_a_second_run_changes_nothing(shared_api):
    first, second = (run("ensemble.py", shared_api.node) for _ in range(2))
    rows = list(csv.DictReader(first.stdout.splitlines()))

    def right(column):
        return sum(int(row[column]) == prod(map(int, row["question"].split("x"))) for row in rows)

    assert len(rows) == 10
    assert right("best") > right("majority")
    assert first.stderr.startswith("large")
    assert (first.stdout, first.stderr) == (second.stdout, second.stderr)


def test_the_monitor_stops_an_agent_in_a_loop(shared_api):
    story = run("journal_monitor.py", shared_api.node).stdout
    assert "stopping, because the monitor saw it looping" in story
    assert story.count("Ran the tests again") >= 2
