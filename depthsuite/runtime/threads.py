"""Overlapping file work with a network: helper threads decode and write, and hand the network's calls back.

Each thread that runs PyTorch gets a team of its own, and with more teams than cores all of them slow
down by half. So networks stay on the one thread.
"""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# A helper's request, or None to say that it has finished an item.
_Calls = SimpleQueue[tuple[Callable[[], Any], Future] | None]

_helper = threading.local()


def map_on_helpers(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """``map``, in order. While it waits, the caller runs what ``work`` passes to ``on_network_thread``.

    Close it if it is left unfinished, or its helpers wait for ever.
    """
    calls: _Calls = SimpleQueue()
    with ThreadPoolExecutor(threads, initializer=setattr, initargs=(_helper, "calls", calls)) as pool:
        futures: list[Future[Result]] = []
        try:
            futures.extend(pool.submit(work, item) for item in items)
            for future in futures:
                for call, answer in _requests_until(future, calls):
                    _answer(call, answer)
                yield future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for future in futures:
                for _, answer in _requests_until(future, calls):
                    answer.cancel()


def on_network_thread(call: Callable[[], Result]) -> Result:
    """``call()``, run by the thread that started this helper. Any other thread runs it itself."""
    if not hasattr(_helper, "calls"):
        return call()
    answer: Future[Result] = Future()
    _helper.calls.put((call, answer))
    return answer.result()


def _requests_until(future: Future, calls: _Calls) -> Iterator[tuple[Callable[[], Any], Future]]:
    future.add_done_callback(lambda _: calls.put(None))
    while not future.done():
        if request := calls.get():
            yield request


def _answer(call: Callable[[], Any], answer: Future) -> None:
    try:
        answer.set_result(call())
    except Exception as error:
        answer.set_exception(error)
    finally:
        answer.cancel()  # releases the helper after Ctrl-C; does nothing once it is answered
