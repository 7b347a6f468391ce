"""Name a topic, get a diverse, deduplicated collection of web pages about it.

The names in ``__all__`` are the public Python interface. Every submodule is internal.
"""

from seedcrawl.errors import SeedcrawlError
from seedcrawl.sources.post import Post
from seedcrawl.sources.source import Source, SourceQuery
from seedcrawl.topics.topic import Topic

__version__ = "0.1.0"
__all__ = ["Post", "SeedcrawlError", "Source", "SourceQuery", "Topic", "__version__"]
