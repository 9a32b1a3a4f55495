"""The one thread that runs the models, and the queue for it.

One thread is also the fast way: each thread that calls torch gets OpenMP workers of its own, and
with more workers than cores every small operation waits on the kernel.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from chatbot.limits import MAX_QUEUE
from retrieval.base.errors import UserError

T = TypeVar("T")


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._queue: list[Future[Any]] = []

    def submit(self, work: Callable[[], T]) -> Future[T]:
        self._queue = [future for future in self._queue if not future.done()]
        if len(self._queue) >= MAX_QUEUE:
            raise UserError(f"{MAX_QUEUE} requests are waiting already. Try again in a minute.")
        self._queue.append(future := self._thread.submit(work))
        return future

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self.submit(work))

    def ahead_of(self, future: Future[Any]) -> int:
        place = self._queue.index(future) if future in self._queue else 0
        return sum(not other.done() for other in self._queue[:place])
