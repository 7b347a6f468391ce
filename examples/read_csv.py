"""Read an exported CSV back exactly: python read_csv.py pages.csv"""

import json
import re
import sys

import pandas as pd

QUOTED = re.compile(r"^'(?='*([\t\r\n]|[\s\u200b-\u200f\u2060\ufeff]*[-=+@－＝＋＠]))")
ESCAPE = re.compile(r"_x([0-9A-F]{4})_")


def unescape(cell):
    cell = ESCAPE.sub(lambda found: chr(int(found[1], 16)), cell)
    return QUOTED.sub("", cell)


def read_pages(path):
    # Otherwise a page titled "NA" or "1984" would lose its title.
    pages = pd.read_csv(path, dtype=str, keep_default_na=False).map(unescape)
    for name in pages.columns.difference(["title", "text"]):
        pages[name] = pages[name].mask(pages[name] == "")
    for name in pages.columns.intersection(["subtopics", "opt_outs", "extra"]):
        pages[name] = pages[name].map(json.loads)
    numbers = {"relevance": "float64", "depth": "int64", "http_status": "Int64", "words": "Int64"}
    return pages.astype(numbers)


if __name__ == "__main__":
    print(read_pages(sys.argv[1]))
