"""URLs: the form that is requested, the key that identifies it, its host and its site."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from hashlib import blake2b
from urllib.parse import quote_from_bytes

from ada_url import URL
from publicsuffixlist import PublicSuffixList
from w3lib.url import canonicalize_url

_TRACKING_PARAMETER = re.compile(
    r"(utm_\w+|fbclid|gclid|dclid|msclkid|yclid|igshid|mc_cid|mc_eid)(=|$)", re.IGNORECASE
)
_ALREADY_CANONICAL = re.compile(r"https?://[a-z0-9.-]+(:\d+)?/[A-Za-z0-9/._~-]*")
_PLAIN_QUERY = re.compile(r"[\w.~-]+=[\w.~-]*(?:&[\w.~-]+=[\w.~-]*)*", re.ASCII)
# Most links need no parser: it would change nothing in them.
_PLAIN_REFERENCE = re.compile(
    r"""(?: (?P<origin>https?://(?:(?!xn--)[a-z0-9-]+\.)+[a-z]+/)
        | (?P<folder>/(?!/) | (?:\.\./){0,8}(?=[\w-][\w.-]*+(?![^/?\#]))) )
    (?P<rest>(?:(?!\.|%2[eE])[\w.~%!$&()*+,;=:-]*+(?:/|(?![^?\#])))+ (?:\?[\w.~%!$&()*+,;=:/?-]*)?)
    \#?""",
    re.ASCII | re.VERBOSE,
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_LEFT_TO_THE_PARSER = bytes(range(0x21, 0x7F)).replace(b"#", b"")
_IP_LITERAL = re.compile(r"\[.*\]|[\d.]+")
_FILE_TYPES = """
    jpg jpeg png gif gifv webp avif heic bmp tif tiff svg ico
    mp3 mp4 m4a m4v mov avi mkv webm wmv flv mpg mpeg ogg ogv wav flac
    zip rar 7z tar gz tgz bz2 xz zst iso dmg exe msi apk deb rpm jar torrent
    ps epub doc docx ppt pptx xls xlsx swf
"""
_FILE_EXTENSIONS = frozenset(_FILE_TYPES.split())
_ARCHIVE = re.compile(
    r"https?://((web|wayback|classic-web)\.archive\.org|(www\.)?archive\.org/web|"
    r"(www\.)?(archive\.(today|is|ph|li|md|vn|fo|wikiwix\.com)|webcitation\.org|ghostarchive\.org)|"
    r"(wayback\.archive-it\.org|webarchive\.[\w.]+))/"
)
# A wiki's or a repository's page about a file is named after the file.
_PAGE_ABOUT_A_FILE = re.compile(r"/wiki/\w+:|/blob/")
_REMEMBERED_IDS = 50_000
_ids: dict[str, int] = {}


def web_url(reference: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """Resolves a link as browsers do, without its fragment or credentials.

    Returns None unless the result is a valid HTTP or HTTPS URL. The other functions here take URLs
    in this form. ``encoding`` is that of the page with the link.
    """
    if plain := _PLAIN_REFERENCE.fullmatch(reference):
        if start := plain["origin"] or (base and _folder_at(plain["folder"] or "./", base)):
            return start + plain["rest"]
    elif not (encoding.startswith("utf-") or reference.isascii()):
        address, mark, query = reference.partition("?")
        reference = address + mark + _NOT_ASCII.sub(lambda run: _escape(run[0], encoding), query)
    return _parsed_url(reference, base)


def _parsed_url(reference: str, base: str | None) -> str | None:
    try:
        parsed = URL(reference, base)
    except ValueError:
        return None
    url = parsed.href
    if not url.startswith(("http://", "https://")):
        return None
    if "@" in url:
        parsed.username = parsed.password = ""
        url = parsed.href
    return url.partition("#")[0]


@lru_cache(maxsize=64)
def _folder_at(path: str, base: str) -> str | None:
    return _parsed_url(path, base)


def _escape(text: str, encoding: str) -> str:
    """Percent-encodes a query in its page's encoding, with references for what that lacks."""
    try:
        return quote_from_bytes(text.encode(encoding), safe=_LEFT_TO_THE_PARSER)
    except UnicodeEncodeError:
        if len(text) == 1:
            return f"%26%23{ord(text)}%3B"
        return "".join(_escape(character, encoding) for character in text)


def url_key(url: str) -> str:
    """Returns the spelling shared by all URLs of one page. It is compared, never requested."""
    if _ALREADY_CANONICAL.fullmatch(url):
        return url
    untracked = without_tracking(url)
    address, _, query = untracked.partition("?")
    # Most queries only need sorting, which costs far less than parsing the whole URL.
    if _PLAIN_QUERY.fullmatch(query) and _ALREADY_CANONICAL.fullmatch(address):
        pairs = sorted(query.split("&"), key=lambda pair: pair.split("="))
        return f"{address}?{'&'.join(pairs)}"
    try:
        return canonicalize_url(untracked)
    except ValueError:
        return url


def without_tracking(url: str) -> str:
    """Removes tracking parameters, such as ``utm_source``, from a URL."""
    address, _, query = url.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not _TRACKING_PARAMETER.match(pair))
    return f"{address}?{kept}" if kept else address


def url_id(url: str) -> int:
    """Returns a signed 64-bit hash of the URL's key, which is the same in every collection."""
    if (known := _ids.get(url)) is None:
        known = int.from_bytes(blake2b(url_key(url).encode(), digest_size=8).digest(), signed=True)
        remember_ids({url: known})
    return known


def remember_ids(ids: Mapping[str, int]) -> None:
    """Saves ``url_id`` the work for these URLs, which another process may have done."""
    if len(_ids) > _REMEMBERED_IDS:
        _ids.clear()
    _ids.update(ids)


def names_a_file(url: str) -> bool:
    """Whether the path ends like an image, an archive or another file that is not a page."""
    address = url.partition("?")[0]
    extension = address.rpartition(".")[2].partition(":")[0].lower()
    return extension in _FILE_EXTENSIONS and not _PAGE_ABOUT_A_FILE.search(address)


def is_in_web_archive(url: str) -> bool:
    """Whether it is on the Wayback Machine or a like service, which holds copies of other sites."""
    return _ARCHIVE.match(url) is not None


def origin_of(url: str) -> str:
    """Returns the scheme, host and port, which is what one robots.txt applies to."""
    return url[: url.index("/", len("https://"))]


def host_of(url: str) -> str:
    """Returns the host name, without scheme and port. Delays are kept for each host."""
    authority = url.split("/", 3)[2]
    if authority.startswith("["):
        return authority[: authority.index("]") + 1]
    return authority.partition(":")[0].rstrip(".")


def www_twin(host: str) -> str | None:
    """Returns the same name with or without ``www.``. The two share one pace."""
    bare = host.removeprefix("www.")
    if bare.startswith("www.") or _IP_LITERAL.fullmatch(bare):
        return None
    return f"www.{host}" if bare == host else bare


@lru_cache(maxsize=20_000)
def site_of(host: str) -> str:
    """Returns the host's registrable domain, or else the host. Budgets are kept for each site."""
    if _IP_LITERAL.fullmatch(host):
        return host
    return _public_suffixes().privatesuffix(host) or host


def is_registry(host: str) -> bool:
    """Whether a name is an ending such as co.uk, under which a registry gives out sites."""
    if _IP_LITERAL.fullmatch(host) or not _public_suffixes().is_public(host):
        return False
    return "." in host and PublicSuffixList(only_icann=True).is_public(host)


@cache
def _public_suffixes() -> PublicSuffixList:
    return PublicSuffixList()
