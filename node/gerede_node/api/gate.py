"""Who is calling, and whether a web page put them up to it."""

import time
from urllib.parse import urlsplit

from aiohttp import hdrs
from multidict import CIMultiDictProxy

from gerede.errors import Forbidden, Unauthenticated
from gerede.records.kinds import Revocation
from gerede.store.index import Change
from gerede.store.store import Store
from gerede.store.work import finish
from gerede_node.config import Config, as_ip
from gerede_node.tokens import Caller, Role, verify

STRANGER = Caller(None, Role.ANYONE)
_LOCAL_PROGRAM = Caller(None, Role.ADMIN)
_MAX_REMEMBERED = 20_000


class Gate:
    def __init__(self, config: Config, store: Store) -> None:
        self._config = config
        self._store = store
        self._needs_token = config.needs_token
        own = (config.name, config.gossip_address.host, urlsplit(config.api_url).hostname or "")
        self._names = {name.lower() for name in ("localhost", *own, *config.allow_hosts)}
        self._hosts: set[str] = set()
        self._callers: dict[str, Caller] = {}

    def admit(self, headers: CIMultiDictProxy[str]) -> Caller:
        host = headers.get(hdrs.HOST, "")
        if not self._needs_token and host not in self._hosts:
            self._check_host(host)
        origin = headers.get(hdrs.ORIGIN)
        # A page's images and scripts are fetched with no `Origin`, but not without the second.
        foreign = origin is not None and origin.partition("://")[2] != host
        if foreign or headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            raise Forbidden("a page from another origin may not use this API")
        credentials = headers.get(hdrs.AUTHORIZATION)
        if credentials is None or not self._config.secrets:
            if self._needs_token:
                raise Unauthenticated("this node needs a token: send `Authorization: Bearer …`")
            return _LOCAL_PROGRAM
        caller = self._callers.get(credentials) or self._identify(credentials)
        if time.time() * 1000 >= caller.expires_ms:
            raise Unauthenticated("the token has expired")
        return caller

    def _check_host(self, host: str) -> None:
        """A page can point its own name at this node, and then has the same origin as the API."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        if name not in self._names and not as_ip(name):
            raise Forbidden(
                f"this node takes no tokens, and so answers to no name but its own; to use"
                f" {name!r:.100}, start it with --allow-host"
            )
        if len(self._hosts) < _MAX_REMEMBERED:
            self._hosts.add(host)

    def _identify(self, credentials: str) -> Caller:
        scheme, _, token = credentials.partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated("send the token as `Authorization: Bearer …`")
        caller = verify(self._config.secrets, self._config.cluster, token.strip())
        revoked_ms = finish(self._store.views.files.dossier(caller.name or "")).revoked_ms
        if revoked_ms is not None and caller.issued_ms <= revoked_ms:
            raise Unauthenticated("the token has been revoked")
        if len(self._callers) >= _MAX_REMEMBERED:
            self._callers.clear()
        self._callers[credentials] = caller
        return caller

    def apply(self, change: Change) -> None:
        if Revocation in change.kinds:
            self._callers.clear()
