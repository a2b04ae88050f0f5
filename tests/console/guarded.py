import time

from gerede.records.roles import Caller, Role
from gerede_node.tokens import issue
from tests.support.nodes import Cluster

NAME = "the team's"


class Guarded(Cluster):
    """One node that needs tokens. Its `apis` have an admin's."""

    def __init__(self, directory):
        super().__init__(directory, 1, options=["--auth", "required", "--cluster", NAME])
        self.token = self.token_of("root", Role.ADMIN)

    def token_of(self, name, role, seconds=3600):
        secrets, now_ms = self.secret_file.read_text().split(), int(time.time() * 1000)
        return issue(secrets, NAME, Caller(name, role, now_ms, now_ms + 1000 * seconds))
