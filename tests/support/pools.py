from gerede.model.pools import rate_pool


def rated_together(pool, tau):
    steps = rate_pool(pool, tau)
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value
