"""From each block's chance of being content to the blocks that are kept."""

from prep_assets.stages.extract.html.layout import lay_out
from prep_assets.stages.extract.html.markdown import visible_blocks
from prep_assets.stages.extract.html.model import Model
from prep_assets.stages.extract.html.outline import Outline


def choose_blocks(outline: Outline, model: Model) -> list[int]:
    if not any(block.linked * 2 > len(block.text) for block in outline.blocks):
        return visible_blocks(outline)
    chance = model.chances(lay_out(outline))
    return (chance > min(0.4, chance.max() * 0.7)).nonzero()[0].tolist()
