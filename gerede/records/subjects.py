"""Subjects: what records are filed under.

A subject is a letter and a name in hexadecimal. That form is one word to SQLite's tokenizer,
keeps case, and sorts as the name does, so one index serves look-ups, lists and prefixes.
"""

CLAIM = "c"
CASE = "d"
CASE_TYPE = "t"
AGENT = "a"
JOURNAL = "j"
RUN = "u"
RUNS = "w"
FACT = "f"
LINEAGE = "l"
GROUP = "g"
ROSTER = "o"
POLICY = "p"
LESSON = "m"
RESTRAINT = "x"
# Every record is also filed under its source and its kind, an outcome under its players, a
# delivery under its announcement, and all that the ratings follow under one more term. These have
# no fold.
SOURCE = "s"
KIND = "k"
PLAYER = "r"
DELIVERED = "e"
RATED = "v"

# No name holds a control character, so one can part a case from its type.
_SEPARATOR = "\x01"


def subject(family: str, *names: str) -> str:
    return family + _SEPARATOR.join(names).encode().hex()


def name_of(subject: str) -> str:
    return bytes.fromhex(subject[1:]).decode()


def names_of(subject: str) -> list[str]:
    return name_of(subject).split(_SEPARATOR)


def case_subject(type: str, case: str) -> str:
    return subject(CASE, type, case)


def run_subject(agent: str, run: str | None) -> str:
    """The entries that name no run make one of their own."""
    return subject(RUN, agent, run or "")


def lesson_subject(type: str | None = None, slot: str | None = None) -> str:
    """What a fit is about: a fused slot, or else all claims."""
    return subject(LESSON, type, slot) if type and slot else LESSON


def case_of(subject: str) -> tuple[str, str]:
    type, _, case = name_of(subject).partition(_SEPARATOR)
    return type, case


def end_of(prefix: str) -> str:
    """A bound above every subject that starts with `prefix`."""
    return prefix + "z"
