"""Tables of data become one pipe table. Tables that only lay a page out stay as the blocks in them."""

from prep_assets.stages.extract.html.code import inline_code
from prep_assets.stages.extract.html.outline import CODE, TABLE, Block, Element, Outline

_MAX_SPAN = 50
"""Columns that one cell may cover."""
_MAX_SLOTS_PER_CELL = 30
"""Spans and ragged rows are padded with empty cells; past this the table is written as plain blocks."""
_HEADINGS = frozenset({"h1", "h2", "h3", "form"})


def close_table(outline: Outline, index: int) -> None:
    """Rewrite the end of the outline, which is the table `elements[index]`, if that holds data."""
    blocks, elements = outline.blocks, outline.elements
    table, inner = elements[index], elements[index + 1 :]
    rows: list[list[Element]] = []
    for element in inner:
        if element.tag == "tr":
            rows.append([])
        elif element.tag in ("td", "th") and rows:
            rows[-1].append(element)
        elif element.tag == "table":
            return
    content = blocks[table.start :]
    if any(block.kind == CODE for block in content) and _drop_line_numbers(outline, index, rows):
        return
    if not _holds_data(table, inner, rows, blocks):
        return
    grid = _grid(rows, blocks)
    if not grid:
        return
    captions = [blocks[e.start : e.end] for e in inner if e.tag == "caption"]
    lines = ["| " + " | ".join(row) + " |" for row in grid]
    lines.insert(1, "|" + " --- |" * len(grid[0]))
    del elements[index + 1 :], blocks[table.start :]
    blocks.extend(block._replace(element=index) for caption in captions for block in caption)
    blocks.append(Block("\n".join(lines), TABLE, index, sum(block.linked for block in content), ""))


def _drop_line_numbers(outline: Outline, index: int, rows: list[list[Element]]) -> bool:
    """A listing beside a column that counts its lines, with no class name to say so."""
    blocks = outline.blocks
    if len(rows) != 1 or len(rows[0]) != 2 or blocks[-1].kind != CODE:
        return False
    numbers, code = rows[0]
    words = [word for block in blocks[numbers.start : numbers.end] for word in block.text.split()]
    if code.end - code.start != 1 or not all(word.isdecimal() or word == "```" for word in words):
        return False
    blocks[numbers.start :] = [blocks[-1]._replace(element=index)]
    del outline.elements[index + 1 :]
    return True


def _holds_data(table: Element, inner: list[Element], rows: list[list[Element]], blocks: list[Block]) -> bool:
    if table.node.attributes.get("role") == "presentation":
        return False
    if any(block.kind == CODE and block.text.count("\n") > 2 for block in blocks[table.start :]):
        return False  # a cell has one line, and code must keep its own
    cells = [cell for row in rows for cell in row]
    full_rows = sum(sum(cell.end > cell.start for cell in row) > 1 for row in rows)
    if not full_rows:
        return False
    headed = len(rows[0]) > 1 and all(cell.tag == "th" for cell in rows[0][1:])
    most_blocks = max(cell.end - cell.start for cell in cells)
    if headed and len(rows) > 1:
        return most_blocks <= 20
    longest = max(sum(len(block.text) for block in blocks[cell.start : cell.end]) for cell in cells)
    if len(rows) == 1:
        return most_blocks == 1 and longest <= 100
    titled = any(element.tag in _HEADINGS for element in inner)
    if full_rows * 2 < len(rows) or titled:
        return most_blocks <= 2 and longest <= 200
    return most_blocks <= 6 and longest <= 1000


def _grid(rows: list[list[Element]], blocks: list[Block]) -> list[list[str]]:
    """The cells under their columns. A cell that spans several has its text in the first."""
    budget = 1000 + _MAX_SLOTS_PER_CELL * sum(map(len, rows))
    grid: list[dict[int, str]] = []
    covered_until: dict[int, int] = {}
    for number, row in enumerate(rows):
        texts: dict[int, str] = {}
        column = 0
        for cell in row:
            while covered_until.get(column, 0) > number:
                column += 1
            if cell.end > cell.start:
                texts[column] = " ".join(map(_one_line, blocks[cell.start : cell.end]))
            span = 1
            if cell.names != cell.tag:  # most cells have no attributes
                span = min(max(cell.number("colspan", 1), 1), _MAX_SPAN)
                if (height := cell.number("rowspan", 1)) > 1:
                    covered_until |= dict.fromkeys(range(column, column + span), number + height)
            column += span
        if column * len(rows) > budget:
            return []
        if texts:
            grid.append(texts)
    columns = sorted({column for texts in grid for column in texts})
    return [[texts.get(column, "") for column in columns] for texts in grid]


def _one_line(block: Block) -> str:
    text = inline_code(block.text.split("\n")[1]) if block.kind == CODE else block.text
    return text.replace("\n", " ").replace("|", "\\|")
