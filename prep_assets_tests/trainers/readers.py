"""Runs in the trainers' environment, and knows nothing of prep: `readers.py FUNCTION`, JSON in and out."""

import json
import sys


def megatron(prefixes):
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    def read(dataset):
        return {
            "dtype": dataset[0].dtype.name,
            "documents": dataset.document_indices.tolist(),
            "sequences": [dataset[number].tolist() for number in range(len(dataset))],
        }

    return [read(IndexedDataset(prefix)) for prefix in prefixes]


def datasets(parquet, jsonl):
    from datasets import load_dataset

    loaded = {"parquet": load_dataset(parquet), "jsonl": load_dataset("json", data_files=jsonl)}
    return {name: {split: rows.to_list() for split, rows in own.items()} for name, own in loaded.items()}


def transformers(folders, texts):
    from transformers import AutoTokenizer

    def read(tokenizer):
        ids = tokenizer(texts, split_special_tokens=True)["input_ids"]
        decoded = [tokenizer.decode(own) for own in ids]
        return {"ids": ids, "decoded": decoded, "eos_id": tokenizer.eos_token_id, "size": len(tokenizer)}

    return [read(AutoTokenizer.from_pretrained(folder)) for folder in folders]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.load(sys.stdin))))
