"""Every route. Dispatch, access, metrics and the API's description all read this one list."""

from gerede import space
from gerede_node.api import console, manual, mcp, operations

# Those that the node serves itself, beside its space's.
OWN = [*operations.ROUTES, *console.ROUTES]
OWN += manual.routes([*space.ROUTES, *OWN])
# MCP describes itself.
ROUTES = [*space.ROUTES, *OWN, mcp.ROUTE]
