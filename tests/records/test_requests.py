import json

import pytest

from gerede.errors import TooLarge
from gerede.records.requests import MAX_RECORD_BYTES, parse


def test_a_record_that_grew_past_the_limit_when_it_was_stored_can_be_imported():
    row = {"kind": "row", "source": "s", "type": "t", "case": "c", "slot": "x"}
    row["value"] = [10**18] * (MAX_RECORD_BYTES // 5)
    with pytest.raises(TooLarge):
        parse(json.dumps([row]).encode())
    row |= {"id": "0" * 26, "at": "2020-01-01T00:00:00Z"}
    assert len(parse(json.dumps([row]).encode())) == 1
