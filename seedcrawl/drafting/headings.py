"""Headings that name no sub-topic, in the languages of the largest Wikipedias."""

import re

_BOILERPLATE = re.compile(
    r"see also|(?:foot|end|explanatory )?notes|(?:notes and )?references?(?: and notes)?|sources"
    r"|citations|(?:selected )?bibliography|further reading|external links?|works cited|gallery"
    r"|(?:table of )?contents|(?:\w+ )?index|acknowledge?ments?|copyright|(?:gnu .* )?licen[cs]e"
    r"|about the authors?|lists? of .*|in popular culture|related (?:articles|pages|links)"
    r"|siehe auch|literatur|weblinks|einzelnachweise|anmerkungen|quellen|inhaltsverzeichnis"
    r"|voir aussi|notes et références|références|bibliographie|liens externes|articles connexes"
    r"|annexes|véase también|refer[eê]ncias|bibliograf[ií]a|enlaces externos|notas|ver também"
    r"|ligações externas|note|voci correlate|collegamenti esterni|altri progetti|zie ook|bronnen"
    r"|externe links?|referenties|zobacz też|przypisy|linki zewnętrzne|se även|referenser|källor"
    r"|externa länkar|см\. также|примечания|литература|ссылки|див\. також|примітки|література"
    r"|посилання|джерела|関連項目|脚注|出典|注釈|参考文献|外部リンク|参见|參見|参考资料|參考資料"
    r"|參考文獻|外部链接|外部連結|注释|같이 보기|각주|외부 링크|انظر أيضًا|انظر أيضا|المراجع|مراجع"
    r"|وصلات خارجية|جستارهای وابسته|منابع|پیوند به بیرون|xem thêm|tham khảo|liên kết ngoài"
    r"|lihat pula|referensi|pranala luar|ayrıca bakınız|kaynakça|dış bağlantılar"
    r"|इन्हें भी देखें|सन्दर्भ|बाहरी कड़ियाँ",
    re.IGNORECASE,
)
_GENERAL = re.compile(
    r"introduction|intro|overview|summary|abstract|preface|foreword|background|conclusions?|readme"
    r"|definitions?|terminology|etymology.*|names?|description|general|other|miscellaneous"
    r"|einleitung|überblick|etymologie|begriff|allgemeines|étymologie|définitions?|introducción"
    r"|etimolog[ií]a|definición|introduzione|введение|этимология|概要|概述|語源",
    re.IGNORECASE,
)


def is_boilerplate(heading: str) -> bool:
    """Whether what lies under it is not about the topic, like "References"."""
    return bool(_BOILERPLATE.fullmatch(heading.strip()))


def is_general(heading: str) -> bool:
    """Whether what lies under it is about the whole topic, like "Introduction"."""
    return bool(_GENERAL.fullmatch(heading.strip()))
