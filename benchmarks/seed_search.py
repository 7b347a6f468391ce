"""The bee colony against scouts alone, and ``seedcrawl compare``, on Wikispeedia.

python benchmarks/seed_search.py DATA_FOLDER TOPICS_FOLDER

The posts are one for each article, with its title and first 100 characters. Links count as on
topic by their targets' subjects, which the crawler never sees. harvest.py describes the topics.
"""

import argparse
import json
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from loopback import Served, run_python, scratch, serve
from wikispeedia import Wikispeedia, url_of

_RANDOM_SEEDS = range(5)


def write_posts(web: Wikispeedia, folder: Path) -> Path:
    posts = (
        {
            "text": f"{article.title}. {' '.join(article.paragraphs)[:100]}",
            "url": url_of(article.id),
        }
        for article in web.articles.values()
    )
    path = folder / "posts.jsonl"
    path.write_text("\n".join(map(json.dumps, posts)))
    return path


def seedcrawl(served: Served, *arguments: object) -> list[dict[str, Any]]:
    with scratch() as folder:
        run_python(["-m", "seedcrawl", *arguments, "--delay", 0], served.proxy, folder)
        return [json.loads(line) for line in (folder / "stdout").read_text().splitlines()]


def on_topic_links(
    web: Wikispeedia, inputs: list[object], prefixes: list[str]
) -> tuple[float, int]:
    """The mean over the reported seeds, and the fetches that it took."""
    with serve(web.page) as served:
        seeds = seedcrawl(served, "scout", *inputs)
    articles = [article for seed in seeds if (article := web.at(seed["url"]))]
    targets = [web.articles[key] for a in articles for key in set(a.links) if key in web.articles]
    return sum(target.is_under(prefixes) for target in targets) / len(seeds), len(served.log)


def race(web: Wikispeedia, inputs: list[object], prefixes: list[str]) -> str:
    found, fetches = {}, set()
    for name, flags in (("colony", []), ("scouts alone", ["--scouts-only"])):
        runs = [
            on_topic_links(web, [*inputs, "--random-seed", n, *flags], prefixes)
            for n in _RANDOM_SEEDS
        ]
        found[name] = [links for links, _ in runs]
        fetches |= {spent for _, spent in runs}
    wins = sum(ours > theirs for ours, theirs in zip(*found.values(), strict=True))
    means = ", ".join(f"{name} {mean(v):.1f} ± {stdev(v):.1f}" for name, v in found.items())
    return f"{means}; the colony wins {wins} of {len(_RANDOM_SEEDS)}; fetches {sorted(fetches)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("topics", type=Path)
    parser.add_argument("--only", choices=("scout", "compare"))
    parser.add_argument("--fetches", type=int, default=60)
    args = parser.parse_args()
    web = Wikispeedia(args.data)
    with scratch() as folder:
        posts = write_posts(web, folder)
        for name, answer in json.loads((args.topics / "answers.json").read_text()).items():
            inputs = [
                "--topic",
                (args.topics / f"{name}.toml").absolute(),
                "--posts",
                posts,
                "-k",
                12,
            ]
            if args.only != "compare":
                print(
                    name,
                    race(web, [*inputs, "--fetches", args.fetches], answer["on_topic"]),
                    flush=True,
                )
            if args.only != "scout":
                flags = [
                    "--strategy",
                    "best-first",
                    "--max-pages",
                    120,
                    "--points",
                    2,
                    "--repeats",
                    5,
                    "--random-seed",
                    0,
                ]
                with serve(web.page) as served:
                    rows = seedcrawl(served, "compare", *inputs, *flags)
                for row in rows:
                    print(_table_row(name, row))
                print(f"{len(served.log)} fetches, of {len(set(served.log))} pages", flush=True)


def _table_row(topic: str, row: dict[str, Any]) -> str:
    places = {"dispersion": 0, "dispersion_unit": 3, "evenness": 2, "harvest": 2}
    cells = [f"{row[name]:,.{n}f} ± {row[f'{name}_sd']:,.{n}f}" for name, n in places.items()]
    return f"| {topic} | `{row['method']}` | {row['fetched']:.0f} | {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
