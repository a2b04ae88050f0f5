import pytest

import gerede


@pytest.fixture
def memory(tmp_path):
    with gerede.open(tmp_path, source="ana") as client:
        yield client
