"""Gerede beside etcd and CouchDB. Needs Linux, aetcd, and `wrk`, `etcd`, `couchdb` and `curl`."""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

from bench.speed import races, report, scale

PARTS = [races.fresh, races.filled, races.tokens]
PARTS += [scale.couchdb, scale.beside_long_work, scale.flood, scale.one_missing, scale.growth]


class Run(NamedTuple):
    directory: str
    seconds: int
    rounds: int

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.directory))


def main():
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser("python -m bench.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seconds", type=int, default=3, help="of each timed run")
    parser.add_argument("--rounds", type=int, default=3, help="of which the median is taken")
    parser.add_argument("--data", help="a folder on the disk to test; by default a temporary one")
    parser.add_argument("--chart", type=Path, help="write an SVG here")
    options = parser.parse_args()
    results = []
    print(report.HEADER)
    for name in options.only:
        with tempfile.TemporaryDirectory(dir=options.data) as directory:
            for result in parts[name](Run(directory, options.seconds, options.rounds)):
                results.append(result)
                print(report.row(result), flush=True)
    if options.chart:
        options.chart.write_text(report.chart(results))


main()
