"""Fills in a page's form from its HTML, so that a new form is tested without being named."""

from html.parser import HTMLParser

#: For a field that refuses free text and starts empty.
PLAIN = {"email": "new@staff.example", "agent": "helpdesk"}


class Form(HTMLParser):
    """The page's own fields and its main button."""

    def __init__(self, page):
        super().__init__()
        self.hidden, self.free, self.chosen, self.refused = {}, {}, {}, set()
        self._select = None
        self.feed(page.partition('id="content"')[2])

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        name, value, kind = given.get("name"), given.get("value") or "", given.get("type", "text")
        if tag == "option" and value and ("selected" in given or self._select not in self.chosen):
            self.chosen[self._select] = value
        if name is None:
            return
        if given.get("aria-invalid"):
            self.refused.add(name)
        if tag == "select":
            self._select = name
        elif kind == "hidden" or (tag == "button" and "primary" in given.get("class", "")):
            self.hidden[name] = value
        elif tag in ("input", "textarea") and kind in ("text", "email", "search"):
            self.free[name] = value or PLAIN.get(name, "")
        elif kind in ("radio", "date", "number") or "checked" in given:
            self.chosen.setdefault(name, value or ("on" if kind == "checkbox" else ""))

    def everywhere(self, text):
        """With the text even where a browser would offer a choice or a calendar."""
        return self.hidden | dict.fromkeys([*self.free, *self.chosen], text)

    def where_free(self, text, plain):
        return self.hidden | self.chosen | dict.fromkeys(self.free, text) | plain
