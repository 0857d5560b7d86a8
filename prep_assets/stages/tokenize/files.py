"""A tokenizer as its file and its EOS token: fetched, read, and made safe to pack with."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from tokenizers import Tokenizer

from prep_assets.config.training import TOKENIZER_CONFIG_FILES
from prep_assets.errors import PrepError
from prep_assets.store.files import read_json


class TokenizerFile(NamedTuple):
    content: bytes
    eos: str
    eos_id: int
    largest_id: int
    warnings: list[str]
    positions: int | None = None
    """The context length of the model that it belongs to."""


def from_path(path: Path, eos: str | None) -> TokenizerFile:
    def beside(name: str) -> Path | None:
        return path.with_name(name) if path.with_name(name).is_file() else None

    return settle(path.read_bytes(), eos, beside, str(path))


def from_hub(name: str, eos: str | None) -> TokenizerFile:
    from huggingface_hub.errors import EntryNotFoundError

    def beside(file_name: str) -> Path | None:
        try:
            return download(name, file_name)
        except PrepError as error:
            if isinstance(error.__cause__, EntryNotFoundError):
                return None
            raise

    found, path = (
        settle(download(name, "tokenizer.json").read_bytes(), eos, beside, name),
        beside("config.json"),
    )
    match read_json(path) if path else None:
        case {"max_position_embeddings": int(most)} | {"n_positions": int(most)} if most > 0:
            return found._replace(positions=most)
    return found


def download(name: str, file_name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file_name))
    except Exception as error:  # the hub's client raises many kinds, and the user's remedy is the same
        raise PrepError(
            f"tokenizer: could not get {file_name} of `{name}` from the Hugging Face Hub "
            f"({str(error).splitlines()[0]}). Check the name, or download the file and give `tokenizer.path`."
        ) from error


def settle(
    content: bytes, eos: str | None, beside: Callable[[str], Path | None], origin: str
) -> TokenizerFile:
    """Find the EOS token. The file is rewritten only if it would truncate, pad, drop merges or lack EOS."""
    try:
        text = content.decode("utf-8-sig")
        spec, compiled = orjson.loads(text), Tokenizer.from_str(text).compile()
    except Exception as error:  # tokenizers raises the bare class
        raise PrepError(f"tokenizer: {origin} is not a tokenizer.json: {error}") from None
    eos = eos or _configured_eos(beside, compiled.id_to_token) or _only_special_token(spec)
    if eos is None:
        special = [token["content"] for token in spec.get("added_tokens") or () if token["special"]]
        raise PrepError(
            f"tokenizer.eos: the files of {origin} do not say which token ends a document. Set `tokenizer.eos`, "
            f"or put its tokenizer_config.json beside it. Its special tokens: {', '.join(special[:12]) or 'none'}."
        )
    largest_id, eos_id, warnings = max(compiled.get_vocab().values()), compiled.token_to_id(eos), []
    if eos_id is None:
        eos_id = largest_id = largest_id + 1
        warnings.append(f"`{eos}` is not in the vocabulary of {origin}, and was added as id {eos_id}.")
    settled = spec | {name: None for name in ("truncation", "padding") if spec.get(name)}
    if spec["model"].get("dropout"):
        settled["model"] = spec["model"] | {"dropout": None}
    added = spec.get("added_tokens") or []
    if not any(token["content"] == eos and token["special"] for token in added):
        settled["added_tokens"] = [
            *(token for token in added if token["content"] != eos),
            special_token(eos, eos_id),
        ]
    return TokenizerFile(
        text.encode() if settled == spec else orjson.dumps(settled), eos, eos_id, largest_id, warnings
    )


def special_token(content: str, token_id: int) -> dict[str, Any]:
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": token_id, "content": content, **flags, "special": True}


def _configured_eos(
    beside: Callable[[str], Path | None], id_to_token: Callable[[int], str | None]
) -> str | None:
    for path in filter(None, map(beside, TOKENIZER_CONFIG_FILES)):
        try:
            config = orjson.loads(path.read_text("utf-8-sig"))
        except ValueError as error:
            raise PrepError(f"tokenizer: {path} is not valid JSON: {error}") from None
        match config:
            case {"eos_token": str(token)} | {"eos_token": {"content": str(token)}}:
                return token
            case {"eos_token_id": int(token_id)} if token_id >= 0:
                return id_to_token(token_id)
    return None


def _only_special_token(spec: dict[str, Any]) -> str | None:
    """A file with one special token that has no other role leaves nothing to choose."""
    special = [token for token in spec.get("added_tokens") or () if token["special"]]
    if len(special) != 1:
        return None
    content: str = special[0]["content"]
    roles = (spec["model"].get("unk_token"), (spec.get("padding") or {}).get("pad_token"))
    in_template = content in ((spec.get("post_processor") or {}).get("special_tokens") or ())
    return (
        None
        if content in roles or in_template or special[0]["id"] == spec["model"].get("unk_id")
        else content
    )
