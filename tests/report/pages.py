"""Reading a page back as a browser would."""

import base64
import json
from html.parser import HTMLParser

import pandas as pd

LAST = pd.Timestamp("2023-04-30T09:00", tz="Asia/Shanghai")
NAMES = ["万寿西宫", "</script><script>document.title='ran'</script>", "=1+1", r"$x$ $\frac$ {{ 7*7 }}"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.text, self.tags, self.scripts, self.tables = html, "", [], [], {}
        self._raw = self._rows = None
        self.feed(html)
        self.text = " ".join(self.text.split())

    @classmethod
    def at(cls, path):
        return cls(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._raw = tag if tag in ("script", "style") else None
        if tag == "table":
            self._rows = self.tables.setdefault(dict(attributes).get("id", len(self.tables)), [])
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("th", "td"):
            self._rows[-1].append("")
            self.text += " "

    def handle_endtag(self, tag):
        self._raw = None
        if tag == "table":
            self._rows = None

    def handle_data(self, data):
        if self._raw == "script":
            self.scripts.append(data)
        elif not self._raw:
            self.text += data
            if self._rows and self._rows[-1]:
                self._rows[-1][-1] += data.strip("\n")

    def element(self, name):
        return next(attributes for _, attributes in self.tags if attributes.get("id") == name)

    def data(self):
        return json.loads(next(script for script in self.scripts if script.startswith("{")))

    def pictures(self):
        return [base64.b64decode(a["src"].partition(",")[2]) for tag, a in self.tags if tag == "img"]
