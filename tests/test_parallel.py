"""Work on this computer's cores."""

import os
import time

import pytest

from sensewalk.support import parallel
from sensewalk.support.parallel import parallel_map
from sensewalk.support.progress import log


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    for module in ("joblib", "joblib._parallel_backends"):
        monkeypatch.setattr(f"{module}.cpu_count", lambda: 2)
    monkeypatch.setattr(parallel, "_WORKER_START_S", 0.5)


def test_brief_work_starts_no_worker_even_after_a_slow_first_item():
    def work(number):
        time.sleep(0.3 if number == 0 else 0)
        return os.getpid()

    assert set(parallel_map(work, range(8), "Working", prefer="by_pace")) == {os.getpid()}


def test_long_work_moves_to_workers_and_keeps_its_order_and_warnings(caplog):
    caller = os.getpid()

    def work(number):
        time.sleep(0.1 if os.getpid() == caller else 0)
        log.warning("Item %d is 100%% odd.", number)
        return number, os.getpid()

    numbers, processes = zip(*parallel_map(work, range(20), "Working", prefer="by_pace"), strict=True)
    assert numbers == tuple(range(20))
    assert processes[:2] == (caller, caller) and caller not in processes[2:]
    warned = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert warned == [f"Item {number} is 100% odd." for number in range(20)]
