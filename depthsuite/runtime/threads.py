"""Overlapping file work with a network: helper threads decode and write, and hand the network's calls back.

Each thread that runs PyTorch starts its own pool of compute threads, and with more of those than cores
all of them slow down by half. So networks stay on the one thread.
"""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Request(NamedTuple):
    """A call that a helper wants the network thread to make, and the future in which it awaits the result."""

    call: Callable[[], Any]
    answer: Future[Any]


# None carries no request: it wakes the network thread when a helper has finished an item.
_RequestQueue = SimpleQueue[_Request | None]

_this_thread = threading.local()  # has the attribute ``requests`` in helper threads alone


def map_on_helpers(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """``map``, in order. While it waits, the caller runs what ``work`` passes to ``on_network_thread``.

    Close it if it is left unfinished, or its helpers wait for ever.
    """
    requests: _RequestQueue = SimpleQueue()

    def become_helper() -> None:
        _this_thread.requests = requests

    with ThreadPoolExecutor(threads, initializer=become_helper) as pool:
        futures: list[Future[Result]] = []
        try:
            for item in items:
                futures.append(pool.submit(work, item))
            for future in futures:
                for request in _requests_until_done(future, requests):
                    _serve(request)
                yield future.result()
        finally:
            # A helper that is waiting for an answer must be released, or the pool could never close.
            pool.shutdown(wait=False, cancel_futures=True)
            for future in futures:
                for request in _requests_until_done(future, requests):
                    request.answer.cancel()


def on_network_thread(call: Callable[[], Result]) -> Result:
    """``call()``, run by the thread that started this helper. Any other thread runs it itself."""
    if not hasattr(_this_thread, "requests"):
        return call()
    answer: Future[Result] = Future()
    _this_thread.requests.put(_Request(call, answer))
    return answer.result()


def _requests_until_done(future: Future[Any], requests: _RequestQueue) -> Iterator[_Request]:
    """Every helper's requests, as they arrive, until ``future`` is done."""
    future.add_done_callback(lambda _: requests.put(None))
    while not future.done():
        request = requests.get()
        if request is not None:
            yield request


def _serve(request: _Request) -> None:
    try:
        request.answer.set_result(request.call())
    except Exception as error:  # raised again, as it is, in the helper that asked
        request.answer.set_exception(error)
    finally:
        request.answer.cancel()  # releases the helper after Ctrl-C; does nothing once it is answered
