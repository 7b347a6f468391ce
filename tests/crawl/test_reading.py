"""Every format, through a real crawl."""

from tests.extract.samples import JAPANESE, endless_pdf, linked_pdf
from tests.support.web import Reply, html, prose


def test_a_crawl_reads_what_people_can_and_names_what_it_cannot(web, project):
    site = "http://a.test"
    paper = linked_pdf(prose(1, 40), [f"{site}/notes.txt"], "/CreationDate (D:20190304)")
    web[f"{site}/paper.pdf"] = Reply(paper, content_type="application/octet-stream")
    web[f"{site}/notes.txt"] = Reply(f"{prose(2)} ({site}/frames).", content_type="text/plain")
    web[f"{site}/frames"] = '<frameset><frame src="/old"><frame src="/index"></frameset>'
    old = f'<p>{JAPANESE}<a href="/find?q=島"></a><a href="//島.test/"></a>'
    web[f"{site}/old"] = Reply(old.encode("shift_jis"), content_type=None)
    web.page(f"{site}/index", ["/endless.pdf", "/picture", "/deep", "/moved"])
    web[f"{site}/endless.pdf"] = Reply(endless_pdf(), content_type="application/pdf")
    web[f"{site}/picture"] = b"\x89PNG\r\n\x1a\n"
    web[f"{site}/deep"] = "<b>" * 100_000 + prose(3)
    web[f"{site}/moved"] = Reply("Moved", headers={"Refresh": "0; url=/print"})
    web[f"{site}/print"] = html(prose(4), head='<link rel="canonical" href="/story">')
    ends = [f"{site}/story", f"{site}/find?q=%93%87", "http://xn--klt.test/"]
    for url in ends:
        web.page(url)
    project.seed(f"{site}/paper.pdf")
    project.crawl(SEEDCRAWL_MAX_READ_SECONDS=0.5)
    pages = {url.removeprefix(site): page for url, page in project.pages().items()}
    for path in ("/paper.pdf", "/notes.txt", "/old", "/deep", "/print", *ends):
        assert pages[path.removeprefix(site)]["status"] == "kept"
    assert (pages["/paper.pdf"]["format"], pages["/paper.pdf"]["published"]) == (
        "pdf",
        "2019-03-04",
    )
    assert pages["/notes.txt"]["format"] == "text"
    assert (pages["/old"]["text"], pages["/old"]["language"]) == (JAPANESE, "ja")
    assert pages["/print"]["canonical"] == f"{site}/story"
    assert "SEEDCRAWL_MAX_NESTING" in pages["/deep"]["reason"]
    assert (pages["/endless.pdf"]["status"], pages["/picture"]["status"]) == ("failed", "refused")
