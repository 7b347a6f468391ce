"""Name a topic, get a diverse, deduplicated collection of web pages about it.

The names in ``__all__`` are the public Python interface. Every submodule is internal.
"""

from seedcrawl.errors import SeedcrawlError

__version__ = "0.1.0"
__all__ = ["SeedcrawlError", "__version__"]
