"""`llamafactory`: JSONL, its dataset_info.json, and a training file for `llamafactory-cli train`."""

import math
import re
from collections.abc import Sequence
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import yaml

from prep_assets.exports.splitting import split_to_fit
from prep_assets.exports.target import Bucket, Stream, Target, WrittenTexts
from prep_assets.exports.tokenizer_files import write_tokenizer_files
from prep_assets.store.files import write_bytes, write_json, writing

# JSON may hold these as they are, but readers that split lines the Unicode way would break rows at them.
_LINE_BREAKS = "\x85\u2028\u2029"
_ROWS_PER_BATCH = 500


def _name(bucket: Bucket) -> str:
    # LLaMA-Factory reads a file, or a folder that holds nothing but shards.
    return f"{bucket.split}.jsonl" if bucket.of == 1 else f"{bucket.split}/{bucket.stem}.jsonl"


def write_documents(target: Target, bucket: Bucket, documents: pa.Table) -> dict[str, int]:
    tokenizer, limit = target.tokenizer, target.pack.seq_len - 1  # the trainer adds EOS
    # The trainer would read a literal `<|endoftext|>` as the token, so a space is put into it.
    special = {token.content for token in tokenizer.compiled.added_tokens.values() if token.special}
    literals = "|".join(re.escape(token) for token in sorted({*special, "<|endoftext|>"}) if len(token) > 1)
    unusual = pc.match_substring_regex(documents["text"], f"{literals}|[{_LINE_BREAKS}]")
    counts = {"rows": 0, "split_documents": 0, "defused_special_tokens": 0}
    with writing(target.folder / "llamafactory" / _name(bucket)) as file:
        for batch in (
            documents.select(["id", "text", "tokens"]).append_column("unusual", unusual).to_batches(256)
        ):
            for document_id, text, tokens, is_unusual in zip(
                *(own.to_pylist() for own in batch.columns), strict=True
            ):
                if is_unusual:
                    text, defused = re.subn(literals, lambda match: f"{match[0][0]} {match[0][1:]}", text)
                    counts["defused_special_tokens"] += defused
                    tokens += 3 * defused
                rows = [text]
                if target.pack.split_long_documents and tokens - 1 > limit:
                    rows = list(split_to_fit(text, tokens, limit, lambda row: len(tokenizer.encode(row))))
                counts["rows"] += len(rows)
                counts["split_documents"] += len(rows) > 1
                for row in rows:
                    line = orjson.dumps({"text": row, "id": document_id}, option=orjson.OPT_APPEND_NEWLINE)
                    for mark in _LINE_BREAKS if is_unusual else ():
                        line = line.replace(mark.encode(), b"\\u%04x" % ord(mark))
                    file.write(line)
    return counts


def read_texts(target: Target, bucket: Bucket) -> WrittenTexts:
    name = f"llamafactory/{_name(bucket)}"
    ids, texts, faults = [], [], []
    with (target.folder / name).open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                row = orjson.loads(line)
            except orjson.JSONDecodeError:
                row = None
            match row:
                case {"text": str(text), "id": str(document_id)} if text:
                    ids.append(document_id)
                    texts.append(text)
                case _:
                    faults.append(f"{name} line {number}" + (f", after {ids[-1]}" if ids else ""))
    return WrittenTexts(name, ids, texts, faults, target.pack.split_long_documents)


def write_extras(target: Target, streams: Sequence[Stream]) -> None:
    folder = target.folder / "llamafactory"
    info = {
        f"prep_{stream.split}": {
            "file_name": _name(stream.buckets[0]).split("/")[0],
            "columns": {"prompt": "text"},
        }
        for stream in streams
    }
    write_json(folder / "dataset_info.json", info)
    cutoff, remark = target.pack.seq_len, ""
    if target.hub_name:
        model: dict[str, Any] = {"model_name_or_path": target.hub_name, "learning_rate": 2.0e-5}
        positions = target.positions
        if positions is None:
            remark = "# The model's config.json gave no context length. Check that it takes `cutoff_len`.\n"
        elif positions < cutoff:
            cutoff, remark = positions, "# `cutoff_len` is the most that this model takes.\n"
    else:
        model = {"model_name_or_path": "model", "train_from_scratch": True, "learning_rate": 6.0e-4}
        write_tokenizer_files(folder / "model", target.tokenizer)
        write_json(folder / "model" / "config.json", _small_model(target))
    # Packing drops what does not fill a row, and the trainer fails on a set that is left empty.
    validates = any(own.split == "validation" and own.tokens > 2 * cutoff for own in streams)
    # It packs each batch of documents by itself, so each loses half a row on average.
    mean_tokens = min(cutoff, streams[0].documents(streams[0].buckets[0])["tokens"].to_numpy().mean())
    settings = {
        **model,
        "stage": "pt",
        "do_train": True,
        "finetuning_type": "full",
        "dataset_dir": ".",
        "dataset": "prep_train",
        **({"eval_dataset": "prep_validation", "eval_strategy": "epoch"} if validates else {}),
        "cutoff_len": cutoff,
        "packing": True,
        "preprocessing_batch_size": 1000 * math.ceil(_ROWS_PER_BATCH * cutoff / mean_tokens / 1000),
        "num_train_epochs": 1.0,
        "per_device_train_batch_size": 1,
        "per_device_eval_batch_size": 1,
        "gradient_accumulation_steps": 8,
        "lr_scheduler_type": "cosine",
        "logging_steps": 10,
        # The trainer resumes from any checkpoint that it finds there, even one of other data or another model.
        "output_dir": f"saves/{target.data_version[:8]}",
        "report_to": "none",
    }
    head = (
        "# From this folder: llamafactory-cli train train.yaml\n"
        "# Each `prep run` writes this file again. Change a copy, or add `key=value` to the command.\n"
    )
    write_bytes(folder / "train.yaml", (head + remark + yaml.safe_dump(settings, sort_keys=False)).encode())


def _small_model(target: Target) -> dict[str, Any]:
    """No published model has this tokenizer, so training starts from a small Llama that fits it."""
    return {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "vocab_size": target.tokenizer.largest_id + 1,
        "bos_token_id": target.tokenizer.eos_id,
        "eos_token_id": target.tokenizer.eos_id,
        "max_position_embeddings": target.pack.seq_len,
        "hidden_size": 512,
        "intermediate_size": 1536,
        "num_hidden_layers": 8,
        "num_attention_heads": 8,
        "tie_word_embeddings": True,
    }
