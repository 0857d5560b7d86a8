"""What the name of a file or folder says about it."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from prep_assets.config.inputs import Input


def _by_suffix(**suffixes: str) -> dict[str, str]:
    return {suffix: name for name, listed in suffixes.items() for suffix in listed.split()}


FORMATS = _by_suffix(
    jsonl="jsonl ndjson jsonlines",
    json="json",
    parquet="parquet pq",
    csv="csv",
    tsv="tsv tab",
    warc="warc wet wat",
    html="html htm xhtml shtml",
    markdown="md markdown mdx mdown",
    text="txt text",
    wikitext="wiki wikitext mediawiki",
    pdf="pdf",
    docx="docx",
    epub="epub",
    zip="zip",
    tar="tar tgz tbz2 txz tzst",
)
COMPRESSED = frozenset({"gz", "gzip", "bz2", "xz", "zst", "zstd"})
ROW_FORMATS = frozenset({"jsonl", "json", "parquet", "csv", "tsv"})

CODE_LANGUAGES = _by_suffix(
    assembly="asm s", batch="bat cmd", c="c h", clojure="clj cljs", cmake="cmake",
    cpp="cc cpp cxx hh hpp hxx", csharp="cs", css="css scss sass less", cuda="cu cuh", cython="pyx pxd",
    dart="dart", elixir="ex exs",
    erlang="erl hrl", fortran="f f90", go="go", groovy="groovy gradle", haskell="hs", java="java",
    javascript="js jsx mjs cjs", julia="jl", kotlin="kt kts", lisp="lisp el scm", lua="lua", objc="m mm",
    ocaml="ml mli", perl="pl pm", php="php", powershell="ps1", protobuf="proto", python="py pyi pyw", r="r",
    ruby="rb", rust="rs", scala="scala", shell="sh bash zsh", solidity="sol", sql="sql", svelte="svelte",
    swift="swift", terraform="tf", toml="toml", typescript="ts tsx", verilog="v sv", vue="vue",
    yaml="yaml yml", zig="zig",
)  # fmt: skip

# Never opened, so that a folder of images or weights costs nothing.
_BINARY = _by_suffix(
    images="png jpg jpeg gif bmp ico icns tif tiff webp avif heic psd",
    media="mp3 mp4 m4a wav flac ogg avi mov mkv webm ttf otf woff woff2 eot",
    programs="exe dll so dylib o a lib class jar war whl egg pyc pyo pyd wasm",
    data="npy npz pt pth ckpt safetensors onnx gguf h5 pkl pickle sqlite sqlite3",
)
_VERSION_CONTROL = frozenset({".git", ".hg", ".svn", ".bzr", "_darcs"})
_VENDORED = frozenset(
    {"node_modules", "bower_components", "vendor", "vendored", "_vendor", "third_party", "third-party"}
    | {"thirdparty", "3rdparty", "site-packages", ".venv", ".tox"}
)
_LITTER = frozenset(
    {".prep", "prep.yaml", ".ds_store", "__macosx", "thumbs.db", "desktop.ini", "__pycache__"}
    | {"_success", "_metadata", "_common_metadata"}
)


def suffix_of(name: str) -> str:
    """The last extension in lower case, not counting those of compression: `jsonl` for `a.JSONL.gz`."""
    parts = name.rpartition("/")[2].lower().split(".")
    while len(parts) > 1 and parts[-1] in COMPRESSED:
        parts.pop()
    return parts[-1] if len(parts) > 1 else ""


def place_in(file: str, position: int) -> str:
    """What a record's position counts, with it: `line 1,506` where a row of a CSV file starts."""
    counted = {"jsonl": "line", "csv": "line", "tsv": "line", "parquet": "row"}
    return f"{counted.get(FORMATS.get(suffix_of(file), ''), 'record')} {position:,}"


ALL_SUBFOLDERS = "*/"
"""In `exclude`: the folders on disk, and not those inside an archive."""


def is_passed_over(path: str, source: Input) -> bool:
    """Whether a file or folder is no input at all: excluded, or left there by some program."""
    name = path.rpartition("/")[2]
    if name.lower() in _LITTER or name.startswith(("._", "~$") if source.kind == "code" else (".", "~$")):
        return True
    return any(
        fnmatchcase(name, glob) or match_glob(glob.split("/"), path.split("/"))[0]
        for glob in (glob.removeprefix("./").rstrip("/") for glob in source.exclude if glob != ALL_SUBFOLDERS)
    )


def reason_to_leave_out(name: str, is_folder: bool, source: Input) -> str | None:
    """Why a file or folder is recorded as dropped without being opened."""
    if source.kind == "code":
        if name in _VERSION_CONTROL:
            return "version_control"
        if is_folder and name.lower() in _VENDORED:
            return "vendored"
        if name.startswith(".") and name != ".github":
            return "hidden_file"  # where keys and passwords are kept
    return "binary_file" if not is_folder and not source.format and suffix_of(name) in _BINARY else None


def match_glob(glob: Sequence[str], path: Sequence[str]) -> tuple[bool, bool]:
    """Whether the path or a folder above it matches, and whether anything below it could."""
    reached = {0}
    for name in (*path, None):
        for index, part in enumerate(glob):
            if part == "**" and index in reached:
                reached.add(index + 1)
        if len(glob) in reached:
            return True, True
        if name is not None:
            reached = {
                index if glob[index] == "**" else index + 1
                for index in reached
                if fnmatchcase(name.lower(), glob[index].lower())
            }
    return False, bool(reached)


def printable(name: str) -> str:
    """A file name as valid Unicode: bytes that are not UTF-8 are spelt out, so names stay distinct."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
