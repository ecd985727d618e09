"""Jobs of other shapes than the headline five, each stressing another path through the engine."""

import collections
import csv
import itertools
import json

from mrjob.job import MRJob
from mrjob.protocol import JSONValueProtocol, PickleProtocol, RawValueProtocol
from mrjob.step import MRStep


class DictValues(MRJob):
    INPUT_PROTOCOL = JSONValueProtocol

    def mapper(self, _, event):
        yield event["link"], {"action": event["action"], "country": event["country"], "n": 1}

    def reducer(self, link, events):
        countries = {}
        for event in events:
            countries[event["country"]] = countries.get(event["country"], 0) + event["n"]
        yield link, dict(sorted(countries.items()))


class FloatKeys(MRJob):
    def mapper(self, _, line):
        user, _, rating, _ = line.split("::")
        yield int(user) % 1000 / 7, int(rating) / 4

    def reducer(self, key, ratings):
        yield key, sum(ratings)


class Words(MRJob):
    def mapper(self, _, line):
        for word in line.split():
            yield word, 1

    def reducer(self, word, counts):
        yield word, sum(counts)


class TabSeparated:
    def read(self, line):
        key, value = line.decode().split("\t")
        return key, int(value)

    def write(self, key, value):
        return f"{key}\t{value}".encode()


class CustomProtocol(Words):
    INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = TabSeparated


class SortedValues(MRJob):
    SORT_VALUES = True

    def mapper(self, _, line):
        user, movie, _, time = line.split("::")
        yield user, (time, movie)

    def reducer(self, user, watched):
        yield user, [movie for _, movie in watched][-3:]


class Filter(MRJob):
    OUTPUT_PROTOCOL = RawValueProtocol

    def mapper(self, _, line):
        if " of " in line:
            yield None, line


class Counters(MRJob):
    def mapper(self, _, line):
        event = json.loads(line)
        self.increment_counter("actions", event["action"])
        self.increment_counter("countries", event["country"])
        yield event["action"], 1

    reducer = Words.reducer


class Table(MRJob):
    """mrjob has no CSV input, so there the mapper is given lines and parses them itself."""

    def mapper(self, _, row):
        if isinstance(row, str):
            fields = next(csv.reader([row]))
            row = {"candidate": fields[2], "occupation": fields[6], "amount": fields[7]}
        if row["amount"] != "amount":
            yield (row["candidate"], row["occupation"]), int(row["amount"])

    reducer = Words.reducer


class PageRank(MRJob):
    """Ranks are whole billionths, so that the order of adding cannot change the answer."""

    def link(self, _, line):
        yield line.split("\t")

    def page(self, page, targets):
        yield page, [10**9, sorted(targets)]

    def share(self, page, node):
        rank, targets = node
        yield page, targets
        for target in targets:
            yield target, rank // len(targets)

    def gather(self, page, arrivals):
        rank, targets = 0, []
        for arrival in arrivals:
            if isinstance(arrival, list):
                targets = arrival
            else:
                rank += arrival
        yield page, [150_000_000 + rank * 85 // 100, targets]

    def steps(self):
        rounds = [MRStep(mapper=self.share, reducer=self.gather)] * 30
        return [MRStep(mapper=self.link, reducer=self.page), *rounds]


class KeyFields(SortedValues):
    JOBCONF = {
        "mapreduce.job.output.key.comparator.class": (
            "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
        ),
        "mapreduce.partition.keycomparator.options": "-k1,1 -k2,2",  # mrjob ignores any other
        "mapreduce.job.reduces": 2,
    }


class SideFile(MRJob):
    FILES = ["stop_words.txt"]

    def mapper_init(self):
        with open("stop_words.txt", encoding="utf-8") as file:
            self.stop = set(file.read().split())

    def mapper(self, _, line):
        yield from ((word, 1) for word in line.split() if word not in self.stop)

    reducer = Words.reducer


class ShortRounds(MRJob):
    def lengths(self, _, line):
        yield len(line), 1

    def shift(self, length, count):
        yield (length * 7 + 1) % 97, count

    total = Words.reducer

    def steps(self):
        rounds = [MRStep(mapper=self.shift, reducer=self.total)] * 40
        return [MRStep(mapper=self.lengths, reducer=self.total), *rounds]


class LongLists(MRJob):
    def mapper(self, _, line):
        yield line[:2], [len(word) for word in line.split()] * 8

    def reducer(self, start, lists):
        yield start, [sum(column) for column in itertools.zip_longest(*lists, fillvalue=0)]


class Stripes(MRJob):
    def mapper(self, _, line):
        words = line.split()
        for n in range(0, len(words), 4):
            yield words[n], collections.Counter(words[n + 1 : n + 6])

    def reducer(self, word, stripes):
        total = collections.Counter()
        for stripe in stripes:
            total.update(stripe)
        yield word, sorted(total.items())[:5]


class Anagrams(MRJob):
    def mapper(self, _, line):
        for word in line.split():
            yield "".join(sorted(word)), word

    def reducer(self, letters, words):
        if len(words := sorted(set(words))) > 1:
            yield letters, words


class Means(MRJob):
    def mapper(self, _, line):
        _, movie, rating, _ = line.split("::")
        yield movie, [int(rating), 1]

    def combiner(self, movie, sums):
        yield movie, [sum(column) for column in zip(*sums)]

    def reducer(self, movie, sums):
        total, count = map(sum, zip(*sums))
        yield movie, total / count


class InMapper(MRJob):
    def mapper_init(self):
        self.counts = collections.Counter()

    def mapper(self, _, line):
        self.counts.update(line.split())

    def mapper_final(self):
        yield from self.counts.items()

    reducer = Words.reducer


class Pickled(MRJob):
    INPUT_PROTOCOL = JSONValueProtocol
    INTERNAL_PROTOCOL = PickleProtocol

    def mapper(self, _, event):
        yield event["link"], {event["country"]}

    def reducer(self, link, sets):
        yield link, sorted(set().union(*sets))


class Programs(MRJob):
    """Streaming: the first letters of words, with the longest word of each."""

    FILES = ["letters.py", "longest.py"]

    def steps(self):
        return [MRStep(mapper_cmd="python letters.py", reducer_cmd="python longest.py")]
