# ruff: noqa: RUF001
import pytest

from gerede.model import wording
from tests.support.loads import bulky

FOUND = [
    ("Two outages today", "outage"),
    ("The checkout outage", "OUTAGES"),
    ("The build broke", "breaking"),
    ("数据库连接池已耗尽", "连接池"),
    ("数据库连接池已耗尽", "池"),
    ("昨日Postgresのディスクが満杯", "postgres ディスク"),
    ("데이터베이스가 느립니다", "데이터베이스"),
    ("ฐานข้อมูลล่มเมื่อคืน", "ข้อมูล"),
    ("Η βάση έπεσε", "ΒΑΣΗ"),
    ("Проблемы с серверами", "сервер"),
    ("डेटाबेस बंद है", "डेटाबेस"),
    ("الخَادِم متوقف", "الخادم"),
    ("🔥outage⚠️alert🫠", "outage alert"),
    ("Die Straße in Zürich", "STRASSE zurich"),
    ("ＤＩＳＫ ﬁlled", "disk filled"),
    ("Raised ConnectionRefusedError in read_file", "connection refused file"),
    ("time\u00adout at\0night", "timeout night"),
    ("It is what it is", "it is"),
    ('He said "NEAR(a OR b)" *', 'near( "or" *'),
]


@pytest.mark.parametrize(("text", "query"), FOUND, ids=range(len(FOUND)))
def test_search_and_recall_read_words_alike_in_any_script(memory, text, query):
    memory.write("memories", [{"text": it} for it in (text, "Nothing like 其他 वह")])
    assert [it.text for it in memory.search(query)] == [text]
    assert [it.text for it in memory.recall(query)] == [text]


def test_search_takes_all_keywords_or_most_of_a_question(memory):
    about = ["checkout-outage-caused-by-disk", "checkout-outage-dns", "dns-causes-outages"]
    for claim in (*about, "checkout-is-pretty"):
        memory.say(claim, True)
    memory.retract(memory.say("what-caused-the-big-bad-slow-long-checkout-outage", True))

    def names(query):
        return [it.name for it in memory.search(query)]

    assert names("checkout outage") == about[:2]
    assert names("checkout outage zebra") == []
    assert names("What caused the checkout outage?") == about
    long = "please tell me all that we know on the cause of the big bad slow long checkout outage"
    assert names(long) == about


def test_search_finds_words_that_lie_far_apart_in_one_record(memory):
    memory.say("db", True, note=f"first {'filler ' * 1000} last")
    assert [it.name for it in memory.search("db first last")] == ["db"]


def test_a_run_of_base64_is_read_by_its_beginning():
    blob = bulky(1, 700)[0]["note"]
    assert wording.read(f"key={blob},expired") == wording.read(f"key={blob[:64]},expired")
    assert set(wording.keywords(blob[:300])) <= set(wording.read(blob).split())
