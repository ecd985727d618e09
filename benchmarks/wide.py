"""More jobs beside mrjob's faster runner, through each interface.

python benchmarks/wide.py [SIZE ...] [--only JOB] [--skip JOB] [--runners inline,local] [--site DIR]

A script and the command line start cold, as mrjob does. A notebook runs the job twice, and draws
the monitor, though no browser is attached. With a folder that `mrteach site` built, the job also
runs on that site's Python, under Node.
"""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path

import nbformat
import wide_jobs
from harness import HERE, header, on_mrjob, output_of, row, script_for, timed
from nbclient import NotebookClient

from mrteach import datasets

GREEK = str.maketrans("aeiou", "αειοü")


def generated(generator):
    return lambda size, folder: generator(size, seed=11).path()


def non_ascii(size, folder):
    path = folder / "greek.txt"
    text = generated(datasets.text)(size, folder).read_text("utf-8").translate(GREEK)
    path.write_text(text[: len(text) * 3 // 4], "utf-8")  # vowels now take two bytes
    return path


def many_files(size, folder):
    lines = datasets.text(size, seed=11).lines()
    (folder / "many").mkdir()
    for n in range(500):
        (folder / "many" / f"{n:03}.txt").write_text("\n".join([*lines[n::500], ""]), "utf-8")
    return folder / "many"


def gzipped(size, folder):
    path = folder / "text.gz"
    path.write_bytes(gzip.compress(generated(datasets.text)(size, folder).read_bytes(), 6))
    return path


CASES = {
    "dict values": (wide_jobs.DictValues, generated(datasets.shortener_log)),
    "float keys": (wide_jobs.FloatKeys, generated(datasets.ratings)),
    "non-ASCII text": (wide_jobs.Words, non_ascii),
    "custom protocol": (wide_jobs.CustomProtocol, generated(datasets.text)),
    "SORT_VALUES": (wide_jobs.SortedValues, generated(datasets.ratings)),
    "map-only filter": (wide_jobs.Filter, generated(datasets.text)),
    "counters": (wide_jobs.Counters, generated(datasets.shortener_log)),
    "CSV": (wide_jobs.Table, generated(datasets.donations)),
    "500 files": (wide_jobs.Words, many_files),
    "gzip": (wide_jobs.Words, gzipped),
    "PageRank, 30 steps": (wide_jobs.PageRank, generated(datasets.link_graph)),
    "key fields": (wide_jobs.KeyFields, generated(datasets.ratings)),
    "a side file": (wide_jobs.SideFile, generated(datasets.text)),
    "40 short rounds": (wide_jobs.ShortRounds, generated(datasets.text)),
    "long lists": (wide_jobs.LongLists, generated(datasets.text)),
    "Counters as values": (wide_jobs.Stripes, generated(datasets.text)),
    "anagrams": (wide_jobs.Anagrams, generated(datasets.text)),
    "means, with a combiner": (wide_jobs.Means, generated(datasets.ratings)),
    "in-mapper combining": (wide_jobs.InMapper, generated(datasets.text)),
    "PickleProtocol": (wide_jobs.Pickled, generated(datasets.shortener_log)),
    "streaming": (wide_jobs.Programs, generated(datasets.text)),
}
SIDE_FILES = {
    "stop_words.txt": "the of and to a in",
    "letters.py": """import sys
for line in sys.stdin:
    for word in line.split():
        print(f"{word[:2]}\\t{word}")
""",
    "longest.py": """import itertools, sys
for start, pairs in itertools.groupby(map(str.split, sys.stdin), lambda pair: pair[0]):
    print(start, max((len(word), word) for _, word in pairs)[1], sep="\\t")
""",
}


def notebook_of(setup, call):
    timed_call = f"began = time.perf_counter(); {call}; print(time.perf_counter() - began)"
    # A learner reads on for a moment, between importing mrteach and running a first job.
    sources = setup, "time.sleep(0.5)", timed_call, timed_call
    return nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))


def in_kernel(notebook):
    NotebookClient(notebook).execute(stderr=subprocess.DEVNULL)
    return [float(cell.outputs[-1].text) for cell in notebook.cells[2:]]


def in_browser(notebook, site):
    del notebook.cells[-1]
    nbformat.write(notebook, "job.ipynb")
    words = "node", HERE.parent / "tests/platforms/run_notebook.mjs", site, Path.cwd(), "job.ipynb"
    done = subprocess.run(words, capture_output=True, check=True)
    return float(json.loads(done.stdout.splitlines()[-1])["printed"])


def compare(job, made, options):
    """In the working folder."""
    path = made.name if made.parent == Path.cwd() else shutil.copy(made, "input" + made.suffix)
    for name, text in SIDE_FILES.items():
        Path(name).write_text(text)
    runners = ["local"] if job is wide_jobs.Programs else options.runners  # inline runs no commands
    mrjobs, runner, expected = on_mrjob(job, path, runners=runners, folder=".")
    is_table = job is wide_jobs.Table
    words = "-m", "mrteach", "run", script_for(job, "."), path, *(["--csv"] if is_table else [])
    command, printed = timed(lambda: output_of(*words))
    assert sorted(printed.splitlines()) == sorted(expected.splitlines()), "the answers differ"
    source = f"mrteach.CSV({path!r})" if is_table else repr(path)
    setup = f"import time, mrteach\n{(HERE / 'wide_jobs.py').read_text('utf-8')}"
    call = f"pairs = list(mrteach.run({job.__name__}, {source}))"
    Path("driver.py").write_text(f"{setup}\n{call}", "utf-8")
    ours = [command, timed(lambda: output_of("driver.py"))[0], *in_kernel(notebook_of(setup, call))]
    if options.site:
        ours.append(in_browser(notebook_of(setup, call), options.site))
    return f"{mrjobs:.2f} ({runner})", *(f"{each:.2f} ({mrjobs / each:.1f}×)" for each in ours)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("sizes", nargs="*", default=["200KB", "2MB", "20MB"])
    parser.add_argument("--only", action="append", choices=CASES)
    parser.add_argument("--skip", action="append", choices=CASES, default=[])
    parser.add_argument("--runners", default="inline,local", type=lambda text: text.split(","))
    parser.add_argument("--site", type=os.path.abspath)
    options = parser.parse_args()
    interfaces = ["Command", "Script", "Notebook, first", "Notebook, again"]
    for size in options.sizes:
        header(f"Job, {size}", "mrjob, s", *interfaces, *(["Browser"] if options.site else []))
        for name in (name for name in options.only or CASES if name not in options.skip):
            job, make_input = CASES[name]
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                row(name, *compare(job, make_input(size, Path.cwd()), options))


if __name__ == "__main__":
    main()
