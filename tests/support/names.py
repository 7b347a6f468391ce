"""A stub resolver for crawls that connect directly. Its answers are in a file that tests change."""

import json

_SETTINGS = """
import json, socket, time
from fnmatch import fnmatch
from seedcrawl.settings import *

def _stub(name, *args, real=socket.getaddrinfo, **kwargs):
    if name.startswith("127."):
        return real(name, *args, **kwargs)
    with open("names.json") as file:
        answers = json.load(file)
    answer = next((answers[pattern] for pattern in answers if fnmatch(name, pattern)), None)
    if answer == "hangs":
        time.sleep(60)
    if answer in ("hangs", "no name server"):
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
    if answer is None:
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    if isinstance(answer, list):
        answer = answer[_asked.count(name) % len(answer)]
        _asked.append(name)
    return real(answer, *args, **kwargs)

_asked = []
socket.getaddrinfo = _stub
"""


def connect_directly(project, answers):
    project.without_proxy()
    project.write("stubbed.py", _SETTINGS)
    project.write("scrapy.cfg", "[settings]\ndefault = stubbed\n")
    project.settings["SEEDCRAWL_ALLOW_NETWORKS"] = "127.0.0.1/32"
    answer_with(project, answers)
    return project


def answer_with(project, answers):
    """By glob: an address, a list of them to give in turn, "hangs" or "no name server"."""
    project.write("names.new", json.dumps(answers)).replace(project.folder / "names.json")
