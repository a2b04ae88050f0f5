from gerede_node.api.calls import Route

ROUTES: list[Route] = []
