"""The web of the ``steered`` fixtures: more links than their queue holds, and an image."""

from tests.support.web import Reply, prose

HOME, IMAGE, ADDED = "http://kites.test/", "http://kites.test/kite.png", "http://added.test/"
LINKED = [f"http://{name}.test/" for name in "abcdefghijklmnopqrstuvwx"]


def build_web(web):
    for url in (*LINKED, ADDED):
        web.page(url, text=prose(url), title="Kite")
    web.page(HOME, LINKED, text=f'{prose(HOME)} <img src="{IMAGE}">', title="Kite")
    web[IMAGE] = Reply(b"\x89PNG\r\n\x1a\na kite", content_type="image/png")
