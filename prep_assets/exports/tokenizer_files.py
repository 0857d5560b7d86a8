"""The two files from which `transformers` loads the tokenizer."""

from pathlib import Path

from prep_assets.stages.tokenize.encoding import TokenizerRef
from prep_assets.store.files import write_bytes, write_json


def write_tokenizer_files(folder: Path, tokenizer: TokenizerRef) -> None:
    write_bytes(folder / "tokenizer.json", tokenizer.path.read_bytes())
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "eos_token": tokenizer.eos,
        "clean_up_tokenization_spaces": False,
    }
    write_json(folder / "tokenizer_config.json", config)
