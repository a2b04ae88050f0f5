"""`Space`, and all that a driver needs to run one. Its drivers import nothing behind this."""

from gerede.log.scrub import scrub
from gerede.questions.queries import Paged, Plain
from gerede.space.access import authorise
from gerede.space.calls import NATIVE, PROBLEM_TYPE, Call, Dialect, Reply, Route, problem
from gerede.space.directory import LOG_FILE, VIEWS_FILE
from gerede.space.router import Router, parameters, read_call, read_name
from gerede.space.routes import ROUTES
from gerede.space.space import Space
from gerede.space.writer import Commit

__all__ = [
    "LOG_FILE",
    "NATIVE",
    "PROBLEM_TYPE",
    "ROUTES",
    "VIEWS_FILE",
    "Call",
    "Commit",
    "Dialect",
    "Paged",
    "Plain",
    "Reply",
    "Route",
    "Router",
    "Space",
    "authorise",
    "parameters",
    "problem",
    "read_call",
    "read_name",
    "scrub",
]
