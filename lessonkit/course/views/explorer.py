"""The retrieval explorer: type a query, and see the chunks that a model would be given."""

from typing import TYPE_CHECKING

import ipywidgets as widgets
from IPython.display import display

from lessonkit.course.views.frame import View, button
from lessonkit.course.views.text import block, escape
from lessonkit.errors import LessonkitError

if TYPE_CHECKING:
    from lessonkit.codemap.index import Index
    from lessonkit.codemap.pieces import Piece


def explore(index: "Index", query: str = "", count: int = 3) -> None:
    """Show a search box over an index, with the best `count` chunks for `query`."""
    display(Explorer(index, query, count))


class Explorer(View):
    def __init__(self, index: "Index", query: str, count: int) -> None:
        self.index = index
        self.hits: list[Piece] = []
        self.problem = ""
        self.query = widgets.Text(
            query,
            placeholder="Ask in your own words, then press Enter",
            continuous_update=False,
            layout={"flex": "1"},
        )
        self.count = widgets.BoundedIntText(
            count, min=1, max=max(count, 20), description="Chunks", layout={"width": "11em"}
        )
        self.page = widgets.HTML()
        for control in (self.query, self.count):
            control.observe(lambda _: self.search(), "value")
        search = button("Search", self.search, "primary")
        super().__init__(widgets.HBox([self.query, search, self.count]), self.page)
        self.search()

    def search(self) -> None:
        self.hits, self.problem = [], ""
        if query := self.query.value.strip():
            self.page.value = "Searching…"
            try:
                self.hits = self.index.search(query, self.count.value)
                self.problem = "" if self.hits else "Nothing was found."
            except LessonkitError as error:
                self.problem = str(error)
        found = "".join(
            f'<div class="lk-label">{rank}. <code>{escape(citation(hit))}</code> '
            f'<span class="lk-note">{len(hit.text):,} characters</span></div>'
            + block(hit.text, "tool")
            for rank, hit in enumerate(self.hits, 1)
        )
        self.page.value = block(self.problem, "bad") if self.problem else found

    def plain(self) -> str:
        if not self.query.value.strip():
            return "Run this cell in Jupyter to get a search box."
        ranked = [f"{rank}. {citation(hit)}" for rank, hit in enumerate(self.hits, 1)]
        return "\n".join([f"Search: {self.query.value}", *(ranked or [self.problem])])


def citation(hit: "Piece") -> str:
    return f"{hit.path}:{hit.start_line}-{hit.end_line}"
