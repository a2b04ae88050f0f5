"""Tokens: a name and a role, signed with the cluster secret so that any node can check them."""

from collections.abc import Sequence
from typing import Literal

import jwt
import msgspec

from gerede.errors import Unauthenticated
from gerede.records.roles import DEFAULT_SPACE, Caller, Role, SpaceName
from gerede.records.values import Name
from gerede_node.keys import derive


class _Claims(msgspec.Struct):
    sub: Name
    role: Literal["monitor", "reader", "agent", "judge", "admin"]
    iat: float
    exp: float
    # The space. Versions that know no spaces refuse a token with an audience, as they must.
    aud: SpaceName | None = None


def issue(secrets: Sequence[str], cluster: str, caller: Caller) -> str:
    claims = {
        "sub": caller.name,
        "role": caller.role.name.lower(),
        "iat": caller.issued_ms / 1000,
        "exp": caller.expires_ms / 1000,
    }
    if caller.space not in (None, _usual_space(caller.role)):
        claims["aud"] = caller.space
    return jwt.encode(claims, derive(secrets, cluster, "token")[0], "HS256")


def verify(secrets: Sequence[str], cluster: str, token: str) -> Caller:
    """Checks the signature. Expiry and revocation change with time, and are left to the caller."""
    for key in derive(secrets, cluster, "token") if token.isascii() else ():
        try:
            plain = jwt.decode(
                token,
                key,
                ["HS256"],
                {"verify_exp": False, "verify_iat": False, "verify_aud": False},
            )
            claims = msgspec.convert(plain, _Claims)
        except (jwt.InvalidTokenError, msgspec.ValidationError):
            continue
        role = Role[claims.role.upper()]
        return Caller(
            claims.sub,
            role,
            round(claims.iat * 1000),
            claims.exp * 1000,
            claims.aud or _usual_space(role),
        )
    raise Unauthenticated("the token was not signed with this cluster's secret")


def _usual_space(role: Role) -> str | None:
    """That of a token which names none."""
    return None if role in (Role.ADMIN, Role.MONITOR) else DEFAULT_SPACE
