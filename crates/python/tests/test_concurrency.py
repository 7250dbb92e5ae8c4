"""Threads, `fork` and Ctrl-C. Whatever could hang runs in an interpreter with a time limit."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fields import run_python, waves

import zfarray


@pytest.mark.parametrize("count", [1, 2])
def test_threads_that_share_arrays_lose_no_update(count):
    run_python(f"""
from concurrent.futures import ThreadPoolExecutor
zfarray.set_threads({count})
a, b, cells = (zfarray.zeros((40, 64, 64), "f4", lossless=True) for _ in "abc")

def work(number):
    for turn in range(6):
        a.__iadd__(1)
        a.__iadd__(b) if number % 2 else b.__imul__(a)
        assert np.ptp(a[...]) == 0
        cells[number, turn, 0] = 1
        cells[number, turn, 1:] = 1

with ThreadPoolExecutor(4) as pool:
    list(pool.map(work, range(4)))
assert a.min() == a.max() == 24 and cells.sum() == 24 * 64
""")


def test_threads_that_write_through_separate_masks_lose_nothing():
    a, layers = zfarray.zeros((32, 64, 64), "f4", lossless=True), np.arange(32).reshape(32, 1, 1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda turn: np.add(a, 1, out=a, where=layers % 16 == turn), range(16)))
    assert a.min() == a.max() == 1


def test_long_calls_release_the_gil(tmp_path):
    x = waves((100, 100, 100), "f4")
    a, stream = zfarray.array(x, rate=8), zfarray.compress(x, rate=8)
    packed = zfarray.archive.compress(x, accuracy=1e-3)
    calls = {
        "array": lambda: zfarray.array(x, rate=8),
        "read": lambda: a[1:],
        "write": lambda: a.__setitem__(..., x),
        "tune": lambda: a.set_mode(rate=9),
        "save": lambda: a.save(tmp_path / "a.zfa"),
        "compress": lambda: zfarray.zfpy.compress_numpy(x),
        "decompress": lambda: zfarray.zfpy.decompress_numpy(stream),
        "archive": lambda: zfarray.archive.compress(x, accuracy=1e-3),
        "unarchive": lambda: zfarray.archive.decompress(packed),
        "checkpoint": lambda: zfarray.checkpoint.save(tmp_path / "a.zfc", {"x": x}),
        "compare": lambda: zfarray.quality.compare(x, x),
    }
    # With this interval, the other thread runs only if this one lets go of its own accord.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        for name, call in calls.items():
            gate, ran = threading.Lock(), []
            gate.acquire()
            other = threading.Thread(target=lambda gate=gate, ran=ran: ran.append(gate.acquire()))
            other.start()
            gate.release()
            has_run = any(call() is ... or ran for _ in range(200))
            other.join()
            assert has_run, name
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("count", [1, 2])
def test_everything_works_after_a_fork_even_while_another_thread_writes(count):
    run_python(f"""
import multiprocessing, threading
zfarray.set_threads({count})
a = zfarray.zeros((40, 64, 64), "f4", lossless=True)

def use(_):
    x = a[...]
    assert np.ptp(x) == 0
    b = zfarray.array(x, lossless=True)
    b += 1
    assert b[[1, 2], 3, 4][0] == b.max() == b[1:, 1:].min() == x[0, 0, 0] + 1
    for values in x, x[0], x[0, 0]:
        assert np.array_equal(zfarray.decompress(zfarray.compress(values, rate=32)), values)
        assert zfarray.archive.decompress(zfarray.archive.compress(values, accuracy=1)).size
        assert zfarray.array(values, rate=8).rate_map().min() == 8
    return b

def keep_writing():
    while not done.is_set():
        a.__iadd__(1)

use(0)
done = threading.Event()
writer = threading.Thread(target=keep_writing, daemon=True)
writer.start()
for _ in range(3):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert all(b.min() >= 1 for b in pool.map_async(use, range(2)).get(100))
done.set()
writer.join()
""")


def test_forked_children_and_threads_share_an_open_checkpoint(tmp_path):
    run_python(f"""
import multiprocessing.pool
fields = {{str(n): np.random.default_rng(n).random(20_000) for n in range(8)}}
zfarray.checkpoint.save("{tmp_path}/a.zfc", fields)
file = zfarray.checkpoint.Checkpoint("{tmp_path}/a.zfc")

def is_right(name):
    return all(np.array_equal(file[name], fields[name]) for _ in range(50))

for kind in multiprocessing.get_context("fork").Pool, multiprocessing.pool.ThreadPool:
    with kind(4) as pool:
        assert all(pool.map(is_right, fields))
""")


INTERRUPT = """
import signal, time
signal.signal(signal.SIGALRM, signal.default_int_handler)
{setup}
try:
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    {call}
    while True:
        time.sleep(0.01)
except KeyboardInterrupt:
    print("interrupted", {report})
"""


@pytest.mark.parametrize(
    "call",
    [
        "zfarray.array(x, accuracy=1)",
        "zfarray.compress(x, accuracy=1)",
        "zfarray.archive.compress(x, accuracy=1)",
        "zfarray.archive.compress(x, relative=1e-3)",
    ],
)
def test_ctrl_c_stops_a_call_that_would_take_many_minutes(call):
    setup = "x = np.broadcast_to(np.float32(0), (2**13,) * 3)"
    assert run_python(INTERRUPT.format(setup=setup, call=call, report=1)) == "interrupted 1\n"


@pytest.mark.parametrize("call", ["a += 1", "a[...] = 1", "np.exp(a, out=a)"])
def test_ctrl_c_never_leaves_an_array_half_changed(call):
    setup = "a = zfarray.zeros((300, 300, 300), 'f4', rate=8)"
    script = INTERRUPT.format(setup=setup, call=call, report="a.min() == a.max()")
    assert run_python(script) == "interrupted True\n"


def test_the_number_of_threads_is_checked(threads):
    assert zfarray.get_threads() == threads
    with pytest.raises(ValueError, match="0 threads"):
        zfarray.set_threads(0)
    assert np.asarray(zfarray.zeros(1 << 18, rate=8)).sum() == 0
