"""Background work: network and git on a pool, and the stores on one ordered queue."""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Generic, TypeVar

from textual.app import App

T = TypeVar("T")


class Pending(Generic[T]):
    """Work that a thread has been given. It is done whether or not anything awaits it."""

    def __init__(self, future: Future[T], wait: Callable[[Future[T]], Awaitable[T]]) -> None:
        self._future, self._wait = future, wait

    def __await__(self) -> Generator[Any, None, T]:
        return self._wait(self._future).__await__()


class WorkingApp(App[None], inherit_bindings=False):
    """Runs work in threads, where it must not touch a widget, and tasks that await the work."""

    def __init__(self, *, ansi_color: bool | None) -> None:
        super().__init__(ansi_color=ansi_color)
        self.tasks: dict[asyncio.Future[Any], object] = {}  # each with its owner
        self._store_queue = ThreadPoolExecutor(1, "store")
        # Not Textual's thread workers: the event loop would wait for them at exit.
        self._network_pool = ThreadPoolExecutor(4, "network")

    def store(self, work: Callable[[], T]) -> Pending[T]:
        """Queue quick work on the stores, in the order of the keys.

        Quitting waits for it, and so may a key, so it must never use the network.
        """
        return Pending(self._store_queue.submit(copy_context().run, work), self._wait)

    def network(self, work: Callable[[], T]) -> Pending[T]:
        """Begin slow work: the network, or git. Await it in a task, never in a key's action."""
        return Pending(self._network_pool.submit(copy_context().run, work), self._wait)

    def start(self, work: Awaitable[T], owner: object = None) -> asyncio.Future[T]:
        """Await `work` in a task while keys go on. An expected error is shown."""
        task = asyncio.ensure_future(work)
        self.tasks[task] = owner
        task.add_done_callback(self._task_ended)
        return task

    def cancel_tasks(self, owner: object) -> None:
        for task, its_owner in self.tasks.items():
            if its_owner is owner:
                task.cancel()

    def finish_work(self) -> None:
        """Store what keys have asked to store, and abandon the network. Any thread may call it."""
        self._network_pool.shutdown(wait=False, cancel_futures=True)
        self._store_queue.shutdown()

    async def attempt(self, call: Callable[[], object]) -> None:
        """Call it, and show an expected error."""
        raise NotImplementedError

    def _task_ended(self, task: asyncio.Future[Any]) -> None:
        del self.tasks[task]
        if not task.cancelled() and task.exception():
            self.call_later(self.attempt, task.result)

    async def _wait(self, future: Future[T]) -> T:
        if asyncio.current_task() not in self.tasks:  # an action: later keys wait with it
            return await asyncio.wrap_future(future)
        # A result queues behind the keys typed so far, so that none confirms what it shows.
        ended = asyncio.Event()
        future.add_done_callback(lambda _: self.call_later(ended.set))
        await ended.wait()
        return future.result()
