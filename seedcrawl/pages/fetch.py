"""One request and what came back."""

from dataclasses import dataclass

Headers = list[tuple[str, str]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Fetch:
    """``body`` is as received, before content decoding. Header values are read as Latin-1."""

    url: str
    fetched_at: float
    status: int
    headers: Headers
    body: bytes = b""
    request_headers: Headers
    protocol: str | None = None
    address: str | None = None
    truncated: bool = False

    def header_values(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key.lower() == name]

    def header(self, name: str) -> str:
        """The header's first value, or an empty string. ``name`` is in lower case."""
        return next(iter(self.header_values(name)), "")
