"""`Host`, and all that a driver needs to run one. Its drivers import nothing behind this."""

from gerede.questions.queries import Paged, Plain
from gerede.space.access import authorise
from gerede.space.backup import check_backup
from gerede.space.calls import NATIVE, PROBLEM_TYPE, Call, Dialect, Reply, Route, problem
from gerede.space.directory import LOG_FILE, VIEWS_FILE
from gerede.space.host import Host
from gerede.space.router import Router, parameters, read_call, read_name, split_space
from gerede.space.routes import ROUTES
from gerede.space.shelf import FOLDER as SPACES_FOLDER
from gerede.space.space import Space
from gerede.space.writer import Commit

__all__ = [
    "LOG_FILE",
    "NATIVE",
    "PROBLEM_TYPE",
    "ROUTES",
    "SPACES_FOLDER",
    "VIEWS_FILE",
    "Call",
    "Commit",
    "Dialect",
    "Host",
    "Paged",
    "Plain",
    "Reply",
    "Route",
    "Router",
    "Space",
    "authorise",
    "check_backup",
    "parameters",
    "problem",
    "read_call",
    "read_name",
    "split_space",
]
