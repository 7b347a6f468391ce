"""Choose seeds, crawl and search: python crawl_and_search.py TOPIC POSTS CONTACT QUERY"""

import sys

import seedcrawl

topic, posts, contact, query = sys.argv[1:]
settings = {"SEEDCRAWL_MODEL": "keywords"}  # Leave this out to judge by meaning.

seeds = seedcrawl.choose_seeds(topic=topic, posts=posts, count=20, offline=True, settings=settings)

with seedcrawl.run_crawl(
    topic=topic, urls=seeds, max_pages=200, contact=contact, settings=settings
) as collection:
    status = collection.status()
    print(f"Kept {status.kept} of {status.fetched} pages.")

    for page in collection.pages(min_relevance=0.6):
        print(page.url, page.subtopics)

    for hit in collection.search(query, limit=3).hits:
        print(f"Found {hit.title}: {hit.snippet}")

    collection.export("pages.warc.gz")
