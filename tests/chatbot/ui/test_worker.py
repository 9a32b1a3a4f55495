import threading
from contextlib import ExitStack
from functools import partial

import pytest

from chatbot.limits import MAX_QUEUE, MAX_VISITOR_QUEUE
from chatbot.ui.worker import Worker
from retrieval.base.errors import UserError


def test_visitors_are_taken_in_turn():
    worker, gate, done = Worker(), threading.Event(), []
    worker.submit(gate.wait, "a")
    names = ("a2", "a3", "b1", "b2", "c1")
    futures = {name: worker.submit(partial(done.append, name), name[0]) for name in names}
    places = {name: worker.ahead_of(future) for name, future in futures.items()}
    gate.set()
    futures["a3"].result()
    assert done == ["b1", "c1", "a2", "b2", "a3"]
    assert [places[name] for name in done] == [1, 2, 3, 4, 5]


def test_the_queue_holds_its_limit_and_no_visitor_fills_it():
    worker = Worker()
    with ExitStack() as held:
        for n in range(MAX_QUEUE):
            held.enter_context(worker.admit(str(n // MAX_VISITOR_QUEUE)))
        with pytest.raises(UserError, match="of your requests"):
            held.enter_context(worker.admit("0"))
        with pytest.raises(UserError, match="the queue is full"):
            held.enter_context(worker.admit("new"))
    with worker.admit("0"):
        pass
