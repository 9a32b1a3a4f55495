"""The blocks of a web page, and of Markdown and Word, which libraries turn into one."""

import io
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from retrieval.base.errors import refusing
from retrieval.base.tables import Row, Table, with_header
from retrieval.reading.columns import fact_header, table_blocks
from retrieval.reading.passages import MINOR, Block, is_closed
from retrieval.reading.plain import FRONT_MATTER

UNSEEN = "script, style, template, noscript, svg, iframe, select, [hidden], sup:has(a)"
SKIPPED = {"nav": "as navigation", "pre": "as code"}
HEADINGS = {f"h{n}": n for n in range(1, 7)} | dict.fromkeys(("dt", "summary", "caption"), MINOR)
INLINE = {
    *("-text", "a", "abbr", "b", "bdi", "br", "cite", "code", "del", "dfn", "em", "font", "i"),
    *("img", "ins", "kbd", "mark", "q", "s", "small", "span", "strong", "sub", "sup", "time"),
    *("tt", "u", "var", "wbr", "-comment"),
}
MAX_SPAN = 100  # rows or columns of one cell


def markdown_blocks(text: str) -> list[Block]:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
    # People indent lists and prose, and fence their code.
    return html_blocks(parser.disable("code").render(FRONT_MATTER.sub("", text)))


def word_blocks(data: bytes) -> list[Block]:
    import mammoth

    with refusing("not a Word document that can be read"):
        page = mammoth.convert_to_html(
            io.BytesIO(data),
            style_map="p[style-name='Title'] => h1:fresh",
            convert_image=lambda _: [],
        )
    return html_blocks(page.value)


def html_blocks(text: str) -> list[Block]:
    with refusing("not a page that can be read"):
        page = LexborHTMLParser(text)
        for node in reversed(page.css(f"{UNSEEN}, s, del")):
            node.decompose()
        for node in page.css("br"):
            node.replace_with("\v")  # other white space means nothing in HTML
        return list(_blocks(page.body)) if page.body else []


def _blocks(node: LexborNode) -> Iterator[Block]:
    tag = node.tag or ""
    if tag in SKIPPED:
        yield Block("skipped", SKIPPED[tag])
    elif tag in HEADINGS:
        yield Block("heading", node.text(), HEADINGS[tag])
    elif tag == "table" and not node.css_first("td table, h1, h2, h3"):  # those are for layout
        yield from (Block("heading", caption.text()) for caption in node.css("caption"))
        yield from table_blocks(_table(node))
    else:
        run: list[LexborNode] = []
        for child in node.iter(include_text=True):
            if child.tag in INLINE and not child.css_first("p, div, li, table, h1, h2, h3, h4"):
                run.append(child)
            else:
                yield from _paragraphs(run, node)
                yield from _blocks(child)
                run = []
        yield from _paragraphs(run, node)


def _paragraphs(run: list[LexborNode], parent: LexborNode) -> Iterator[Block]:
    filled = [node for node in run if not node.is_comment_node and node.text().strip()]
    text = "".join(node.text() for node in run if not node.is_comment_node)
    lines = [line.strip() for line in text.split("\v") if line.strip()]
    if filled and all(node.tag == "a" for node in filled) and not is_closed(lines[-1]):
        yield Block("skipped", SKIPPED["nav"])
    elif parent.tag == "li" or (parent.parent and parent.parent.tag == "li"):
        yield Block("item", text)
    elif lines[1:] and _stand_alone(lines):
        yield from (Block("item", line) for line in lines)
    else:
        yield Block("paragraph", text)


def _stand_alone(lines: list[str]) -> bool:
    """Whether lines are a list with no bullets, and no wrapped paragraph."""
    return len({(line[0].islower(), is_closed(line)) for line in lines}) == 1


def _table(node: LexborNode) -> Table:
    """A cell that spans rows or columns counts in each row, under its first column."""
    trs = node.css("tr")
    grid: list[dict[int, str]] = [{} for _ in trs]
    for line, tr in enumerate(trs):
        column = 0
        for cell in tr.iter():
            while column in grid[line]:
                column += 1
            text = " ".join(" ".join(block.text for block in _cell_blocks(cell)).split())
            for cells in grid[line : line + _span(cell, "rowspan")]:
                cells[column] = text
            column += _span(cell, "colspan")
    filled = ({i: cells[i] for i in sorted(cells) if cells[i]} for cells in grid)
    rows = [Row(line, cells) for line, cells in enumerate(filled, start=1) if cells]
    if rows[1:] and not trs[0].css_first("td") and any(grid[0].values()):
        return Table(rows[0].cells, rows[1:])
    return Table({}, rows) if node.css_first("th") else with_header(rows, fact_header(None))


def _cell_blocks(cell: LexborNode) -> list[Block]:
    """A cell that is all link is still a value."""
    cell.unwrap_tags(["a"])
    return [block for block in _blocks(cell) if block.kind != "skipped"]


def _span(cell: LexborNode, name: str) -> int:
    value = (cell.attributes.get(name) or "")[:4] if cell.is_element_node else ""
    return min(max(int(value), 1), MAX_SPAN) if value.isdecimal() else 1
