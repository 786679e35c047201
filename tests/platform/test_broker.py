"""The in-process broker."""

import threading

import pytest
from kombu import Connection


@pytest.fixture
def queue():
    with (
        Connection("memory://", transport="bayplan.broker:PromptTransport") as connection,
        connection.SimpleQueue("prompt") as queue,
    ):
        yield queue


def test_messages_from_another_thread_all_arrive_in_order(queue):
    sender = threading.Thread(target=lambda: [queue.put(number) for number in range(200)])
    sender.start()
    received = [queue.get(timeout=60).payload for _ in range(200)]
    sender.join()
    assert received == list(range(200))


def test_waiting_for_a_message_times_out(queue):
    with pytest.raises(queue.Empty):
        queue.get(timeout=0.01)
