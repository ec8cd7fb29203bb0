from load_tests.benchmarks.curve import PRECISION, Point, search


def server(capacity, generator_limit=10_000):
    return lambda calls: Point(
        calls, 1, 5 if calls <= capacity else 50, 1, calls <= generator_limit
    )


def test_the_search_closes_in_on_the_capacity_from_either_side():
    for capacity in (300, 1234):
        curve = search("", 10, 450, server(capacity))
        assert curve.best.calls <= capacity < curve.beyond.calls <= curve.best.calls * PRECISION + 5


def test_a_load_that_the_generator_could_not_pace_does_not_count():
    curve = search("", 10, 450, server(5000, generator_limit=800))
    assert curve.best.calls <= 800
    assert not curve.beyond.kept_up


def test_the_search_gives_up_on_a_server_that_never_holds_the_limit():
    assert search("", 10, 450, server(0)).best is None
