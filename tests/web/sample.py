"""A small web whose titles, URLs and sub-topics try to be markup."""

import json

from tests.support.web import Reply, html, prose, redirect, robots

MARKUP = "\"'></title></svg><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"
SUBTOPIC = '<b onmouseover=alert(3)>reefs</b> & "co"'
TOPIC = f"""
name = "<i>diving"
keywords = ["scuba", "diving"]
[subtopics]
{json.dumps(SUBTOPIC)} = ["coral", "reef"]
wrecks = ["shipwreck", "hull"]
"""

HOME, OTHER = "http://reef.test/", "http://wreck.test/"
HOSTILE = "http://reef.test/a'(x)&amp=1;%22%3E%3Cscript%3E?back=//b.test&q=%3Cimg%3E+1"
DEEP, COPY = "http://far.test/deep", "http://wreck.test/copy"
OFF_TOPIC, MISSING = "http://wreck.test/tax", "http://reef.test/missing"
FORBIDDEN, MOVED = "http://reef.test/private", "http://reef.test/moved"
QUEUED = "http://far.test/deeper"
REEFS = [f"http://reef.test/{number}" for number in range(11)]


def _about(words, seed):
    return f"Scuba diving and more scuba diving by the {words}, the {words}. {prose(seed, 60)}"


def build_web(web):
    """Returns the seeds. It is meant to be crawled to a depth of 2."""
    escaped = MARKUP.replace("<", "&lt;")
    links = [HOSTILE.replace("&", "&amp;"), MISSING, FORBIDDEN, MOVED, OTHER, *REEFS]
    web.page(HOME, links, _about("coral reef", HOME), title="Scuba home")
    web["http://reef.test/robots.txt"] = robots("User-agent: *\nDisallow: /private")
    web[MOVED] = redirect(REEFS[0])
    for url in REEFS:
        web.page(url, text=_about("coral reef", url), title=f"Scuba diving {url[17:]}")
    web[HOSTILE] = html(
        f"{_about('coral reef', 1)} lionfish {escaped} {'W' * 300}",
        [DEEP, "javascript:alert(4)"],
        title=f"{escaped} \u202escuba diving",
    )
    wreck = _about("shipwreck hull", OTHER)
    dated = '<meta property="article:published_time" content="2019-05-04">'
    web.page(OTHER, [COPY, OFF_TOPIC], wreck, title="Scuba wrecks", head=dated)
    web.page(COPY, text=wreck, title="Scuba wrecks")
    web.page(OFF_TOPIC, title="Tax")
    web.page(DEEP, [QUEUED], _about("shipwreck hull", DEEP), title="Scuba far away")
    web[MISSING] = Reply(status=404)
    return HOME, OTHER
