"""Helper threads hand their network calls to the caller, and never outlive it."""

import threading
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthsuite.runtime.threads import map_on_helpers, on_network_thread


@given(st.integers(0, 40), st.integers(1, 5))
def test_results_keep_their_order_and_networks_their_thread(count, threads):
    def work(item):
        return item, threading.get_ident(), on_network_thread(threading.get_ident)

    results, caller = list(map_on_helpers(work, range(count), threads)), threading.get_ident()
    assert [item for item, _, _ in results] == list(range(count))
    assert all(helper != caller == network for _, helper, network in results)


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_stops_the_rest(failure):
    started, before = [], threading.active_count()

    def network(item):
        started.append(item)
        if item == 3:
            raise failure

    with pytest.raises(failure):
        list(map_on_helpers(lambda item: on_network_thread(lambda: network(item)), range(10_000), 3))
    assert len(started) < 5_000
    assert threading.active_count() == before


def test_closing_early_releases_the_helpers():
    before = threading.active_count()
    with closing(map_on_helpers(lambda item: on_network_thread(lambda: item), range(100), 3)) as results:
        assert next(results) == 0
    assert threading.active_count() == before
