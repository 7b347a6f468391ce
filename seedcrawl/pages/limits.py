"""How much of a response is read, and how."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadLimits:
    """Sizes are in bytes once decompressed. ``max_text`` is in characters."""

    max_size: int = 10 * 1024 * 1024
    max_links: int = 10_000
    max_url_length: int = 2083
    max_nesting: int = 1_500
    max_text: int = 1_000_000
    max_pdf_pages: int = 500
    max_seconds: float = 10.0
    max_sitemap_size: int = 50 * 1024 * 1024
    max_sitemap_urls: int = 50_000
