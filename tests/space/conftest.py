import pytest

from tests.support.stores import Desk


@pytest.fixture
def open_desk(tmp_path):
    desks = []

    def open_desk(name=None):
        name = name or f"n{len(desks) + 1}"
        desks.append(Desk(tmp_path / f"{len(desks)}", name))
        return desks[-1]

    yield open_desk
    for desk in desks:
        desk.close()


@pytest.fixture
def desk(open_desk):
    return open_desk()
