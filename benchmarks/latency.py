"""How long the smallest things take: a three-line job, an import, a command, an interrupt."""

import _thread
import signal
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from harness import header, output_of, row, script_for, timed
from jobs import WordCount

import mrteach
from mrteach.engine.events import TaskStarted, WorkerDied

LINES = ["red green bird", "blue green red", "red"]


def seconds_to_interrupt():
    stuck = mrteach.job(mapper=lambda *_: time.sleep(60))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell job ignores it
    threading.Timer(1, _thread.interrupt_main).start()
    began = time.perf_counter()
    with suppress(KeyboardInterrupt):
        mrteach.run(stuck, lines=LINES, monitor=False)
    return time.perf_counter() - began - 1


def seconds_to_replace_a_worker():
    """From its death until its successor starts a task."""
    napping = mrteach.job(mapper=lambda *_: [(time.sleep(0.1), 1)])
    running = mrteach.start(napping, lines=LINES * 8, maps=24, monitor=False)
    time.sleep(0.6)
    running.kill_worker(0)
    events = running.wait().events
    died = next(event for event in events if isinstance(event, WorkerDied))
    later = events[events.index(died) :]
    return next(e.time for e in later if isinstance(e, TaskStarted) and e.worker == 0) - died.time


def three_lines():
    return list(mrteach.run(WordCount, lines=LINES, monitor=False))


header("What", "Time, ms")
row("three lines, first run in a process", round(1000 * timed(three_lines)[0]))
row("three lines, warm", round(1000 * timed(three_lines, 21)[0]))
row("from a kill to a new worker's first task", round(1000 * seconds_to_replace_a_worker()))
row("from an interrupt to a stopped job", round(1000 * seconds_to_interrupt()))
for code in ("pass", "import mrteach", "from mrteach import run"):
    row(f"`python -c '{code}'`", round(1000 * timed(lambda c=code: output_of("-c", c), 11)[0]))
with tempfile.TemporaryDirectory() as folder:
    script, tiny = script_for(WordCount, folder), Path(folder) / "tiny.txt"
    tiny.write_text("\n".join(LINES))
    plain, _ = timed(lambda: output_of(script, "-q", "--no-conf", tiny), 21)
    ours, _ = timed(lambda: output_of("-m", "mrteach", "run", script, tiny), 21)
row("`python job.py` on three lines", round(1000 * plain))
row("`mrteach run job.py` on three lines", f"{1000 * ours:.0f} ({ours / plain:.1f} × mrjob)")
