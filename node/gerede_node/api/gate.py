"""Who is calling, and whether a web page put them up to it."""

from functools import lru_cache, partial
from urllib.parse import urlsplit

from aiohttp import hdrs
from multidict import CIMultiDictProxy

from gerede.errors import Forbidden, Unauthenticated
from gerede.records.roles import OWNER, Caller, Role
from gerede_node.config import Config, as_ip
from gerede_node.tokens import verify

STRANGER = Caller(None, Role.ANYONE)
_MAX_REMEMBERED = 20_000


class Gate:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._needs_token = config.needs_token
        own = (config.name, config.gossip_address.host, urlsplit(config.api_url).hostname or "")
        self._names = {name.lower() for name in ("localhost", *own, *config.allow_hosts)}
        self._hosts: set[str] = set()
        self._verify = lru_cache(_MAX_REMEMBERED)(partial(verify, config.secrets, config.cluster))

    def identify(self, headers: CIMultiDictProxy[str]) -> Caller:
        """Whether a token has expired or been revoked is for the space to say."""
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
            return OWNER
        scheme, _, token = credentials.partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated("send the token as `Authorization: Bearer …`")
        return self._verify(token.strip())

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
