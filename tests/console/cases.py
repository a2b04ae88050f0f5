class Case:
    """A case with the one slot `a`, of a type that no other test uses."""

    def __init__(self, api, open_tab, type):
        self.api, self.open_tab, self.type = api, open_tab, type

    def define(self, **definition):
        slots = {"a": {"mode": "fused"} | definition}
        self.api.write("case-types", {"source": "ops", "name": self.type, "slots": slots})

    def write(self, path, case="1", source="judge", **fields):
        place = {"type": self.type, "slot": "a"} | ({"case": case} if case else {})
        return self.api.write(path, {"source": source, **place, **fields})

    def say(self, case="1", **values):
        for source, value in values.items():
            self.write("rows", case, source, value=value)

    def open(self, **options):
        return self.open_tab(self.api, "cases", self.type, "1", **options)

    def slot(self, case="1"):
        return self.api.get("cases", self.type, case)["slots"]["a"]
