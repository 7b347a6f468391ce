"""Masking email addresses and phone numbers."""

import networkx as nx
import pyarrow.parquet as pq
import pytest

from seedcrawl.cli.main import main
from seedcrawl.core.page import Outlink
from seedcrawl.output.exports import masking
from seedcrawl.output.exports.formats import FORMATS
from seedcrawl.output.exports.masking import Mask
from tests.support.stored import page_at, store


@pytest.mark.parametrize(
    ("language", "text", "masked"),
    [
        ("en", "Write to ann.o'neil+x@mail.example.co.uk.", "Write to [email]."),
        ("en", "**ann\\_lee@example.org**, 'bo@example.org'", "**[email]**, '[email]'"),
        ("en", "ann \\[at\\] example (dot) org", "[email]"),
        ("en", "[a](http://a.test/?to=ann%40example.org)", "[a](http://a.test/?to=[email])"),
        ("de", "jürgen@bücher.example", "[email]"),
        ("ja", "連絡はann@example.jpまで、03-1234-5678へ", "連絡は[email]まで、[phone]へ"),
        ("en", "(555) 010-4477 or 1-800-555-0199.", "[phone] or [phone]."),
        ("en", "Call 212.555.0142 (24 hours). 7 days", "Call [phone] (24 hours). 7 days"),
        ("en", "On 2024-05-06 020 7946 0958 rang", "On 2024-05-06 [phone] rang"),
        ("en", "+44 (0)20 7946 0958, +4930901820", "[phone], [phone]"),
        ("en", "Phone: 5550104477", "Phone: [phone]"),
        ("en", "https://wa.me/15550104477", "https://wa.me/[phone]"),
        ("de", "unter 030 / 901 820 oder 0171 2345678", "unter [phone] oder [phone]"),
        ("fr", "au 01.23.45.67.89", "au [phone]"),
        ("es", "en el 912 34 56 78", "en el [phone]"),
        ("en", "+44 20 7946 0959 020 7946 0960 020 7946 0961", "[phone] [phone] [phone]"),
        ("en", "415 555 0142 / 415 555 0143", "[phone] / [phone]"),
        ("fr", "75001 120 01 02 03 04 05 06 12 34 56 78", "75001 120 [phone] [phone]"),
        ("zh", "请拨13812345678", "请拨[phone]"),
    ],
)
def test_what_is_masked(language, text, masked):
    assert Mask("http://a.test/", language).text(text) == masked


@pytest.mark.parametrize("language", ["en", "de", "fr", "es", "ru", "zh"])
@pytest.mark.parametrize(
    "text",
    [
        "From 2019-05-06 12:30 to 06.05.2021, as in 1914-1918.",
        "ISBN 978-3-16-148410-0, doi:10.1000/0306406152",
        "It cost 2 500 000 000 or $4,155,550,100, up +3.1415926.",
        "Version 10.0.17763.6659 at 192.168.100.200, made 1679090539",
        "sharp@0.27.1, logo@2x.png and @otter",
        "[Story](http://a.test/415-555-0100) in sizes 600/800/1000",
    ],
)
def test_what_is_left_alone(language, text):
    assert Mask("http://a.test/", language).text(text) == text


def test_a_page_of_figures_is_not_all_looked_up_and_still_loses_its_numbers(monkeypatch):
    looks, matcher = [], masking.PhoneNumberMatcher
    monkeypatch.setattr(masking, "PhoneNumberMatcher", lambda *it: looks.append(1) or matcher(*it))
    figures = "\n".join(f"{n:,}".replace(",", " ") for n in range(10**7, 10**7 + 3000))
    numbers = "\n+44 20 7946 0958, 030 901820, 415-555-0142, Tel. 5550104477"
    masked = Mask("http://a.test/", "de").text(figures + numbers)
    assert masked == f"{figures}\n[phone], [phone], [phone], Tel. [phone]"
    assert len(looks) < 1500


@pytest.mark.parametrize("name", FORMATS)
def test_every_field_is_masked_or_the_format_refuses(tmp_path, capsys, name):
    secret = "ann@example.org, 415-555-0142"
    urls = [f"http://a.test/?to={who}@example.org" for who in ("ann", "bo")]
    fields = dict.fromkeys(("title", "author", "description", "reason"), secret)
    fields |= {"markdown": f"# {secret}\n\n{secret}", "extra": {"by": [{secret: secret}]}}
    first = page_at(urls[0], secret, links=[Outlink(urls[1], secret)], canonical=urls[1], **fields)
    store(tmp_path, first, page_at(urls[1], "Other words."))
    file = tmp_path / f"out.{name}"
    code = main(["export", str(tmp_path), "--mask", "-o", str(file)])
    if not FORMATS[name].can_mask:
        assert (code, file.exists()) == (1, False)
        assert "can't be masked. Use one of jsonl" in capsys.readouterr().err
        return
    written = str(pq.read_table(file).to_pylist()) if name == "parquet" else file.read_text()
    assert "[email], [phone]" in written
    assert "example.org" not in written
    assert "555-0142" not in written
    if name == "graphml":
        graph = nx.read_graphml(file)
        assert (len(graph), len(graph.edges)) == (2, 1)
