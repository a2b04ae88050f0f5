"""The views file is disposable: whatever is wrong with it, the log puts it right."""

import shutil

import pytest

from gerede.errors import SetupError
from gerede.questions import answers
from gerede.space import LOG_FILE, VIEWS_FILE
from tests.support.stores import Desk


def vote(source, claim="c"):
    return {"kind": "opinion", "source": source, "claim": claim, "vote": True}


def sources(desk):
    return desk.ask(answers.claim, "c").sources


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100])
def test_lost_or_damaged_views_are_made_again(desk, tmp_path, content):
    desk.write(vote("a"), vote("b"))
    desk.store.save()
    desk.close()
    path = tmp_path / "0" / VIEWS_FILE
    path.unlink() if content is None else path.write_bytes(content)
    desk.restart()
    assert sources(desk) == 2


def test_views_that_are_ahead_of_a_restored_log_are_not_believed(desk, tmp_path):
    log = tmp_path / "0" / LOG_FILE
    desk.write(vote("a"))
    desk.close()
    shutil.copy(log, tmp_path / "backup")
    desk.restart()
    desk.write(vote("b"))
    desk.store.save()
    desk.close()
    shutil.copy(tmp_path / "backup", log)
    desk.restart()
    assert sources(desk) == 1


def test_a_directory_is_refused_to_a_second_node_and_to_another_cluster(desk, tmp_path):
    with pytest.raises(SetupError, match="another node is running"):
        Desk(desk.path)
    desk.close()
    with pytest.raises(SetupError, match="belongs to cluster test"):
        Desk(desk.path, cluster="other")


def test_a_large_claim_is_folded_ahead_and_reads_from_its_memo_after_a_restart(desk):
    counts = {"kind": "opinion", "source": "flood", "claim": "c", "evidence_for": 1}
    for _ in range(3):
        desk.write(*[counts] * 5000)
    assert len(list(desk.views.chores())) > 10
    desk.store.save()
    desk.restart()
    desk.write(counts)
    pauses = list(answers.claim(desk.views, "c"))
    assert len(pauses) <= 3
    assert desk.ask(answers.claim, "c").opinions == 15_001
