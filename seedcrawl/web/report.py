"""The dashboard as one file, which asks for nothing else."""

from base64 import b64encode
from hashlib import sha256

from seedcrawl.web.survey import Survey
from seedcrawl.web.templating import asset, render


def report_of(survey: Survey) -> bytes:
    style = asset("style.css")
    return render(
        "dashboard.html",
        is_report=True,
        found=survey,
        topic=survey.status.topic,
        on_redis=survey.status.on_redis,
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
        style=style,
    )
