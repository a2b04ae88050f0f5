"""The console in a browser tab, used as a person would use it."""

from urllib.parse import quote, urlencode

from playwright.sync_api import expect

PATIENCE_MS = 30_000


class Tab:
    def __init__(self, page, url, expected):
        self.page = page
        self.url = url
        self.errors = []
        # The browser logs every refused request. A test names the refusals that it provokes.
        self.expected = expected
        self.title = page.locator("h1")
        self.main = page.locator("main")
        self.dialog = page.get_by_role("dialog")
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("console", self._log)

    def _log(self, message):
        if message.type in ("error", "warning") and not any(
            text in message.text for text in self.expected
        ):
            self.errors.append(f"{message.text} at {message.location['url']}")

    def go(self, *names, **query):
        """Returns once the page shows all its data."""
        path = "/".join(quote(name, safe="") for name in names)
        self.page.goto(f"{self.url}/#/{path}" + (f"?{urlencode(query)}" if query else ""))
        self.settle()

    def settle(self):
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        self.page.locator("main:has(h1):not(:has([aria-busy]))").wait_for()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def section(self, title):
        return self.page.locator("section", has=self.page.get_by_role("heading", name=title))

    def column(self, number, section=None):
        scope = self.section(section) if section else self.main
        return scope.locator(f"tbody td:nth-child({number})")

    def figure(self, label):
        return self.page.locator(f".figure:has(dt:text-is('{label}')) strong")

    def enter(self, label, text):
        self.page.get_by_label(label, exact=True).fill(text)
        self.page.keyboard.press("Enter")

    def submit(self, verb):
        self.dialog.get_by_role("button", name=verb, exact=True).click()
        expect(self.dialog).to_have_count(0)

    def tab_to(self, target):
        for _ in range(60):
            self.page.keyboard.press("Tab")
            if target.evaluate("it => it === document.activeElement"):
                return
        raise AssertionError(f"the Tab key does not reach {target}")

    def overflows(self):
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")
