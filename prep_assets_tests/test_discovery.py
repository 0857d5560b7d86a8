import os
import subprocess
import sys

import fsspec
import pytest
from pydantic import ValidationError

from prep_assets.config.inputs import Input
from prep_assets.errors import PrepError
from prep_assets.sources.discovery import find_batches
from prep_assets.sources.reading import read_records
from prep_assets.sources.survey import survey

ROW = '{"text": "A row."}\n'


def make(root, *paths, content="Some text."):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content)


def listed(path, **settings):
    batches = find_batches(Input(path=str(path), **settings))
    return {batch: [file.name for file in files] for batch, files in batches.items()}


def outcomes(path, **settings):
    source = Input(path=str(path), **settings)
    records = [
        r for files in find_batches(source).values() for file in files for r in read_records(file, source)
    ]
    assert not any(record.content for record in records if record.reason)
    return {record.file: record.reason or record.format for record in records}


def test_subfolders_are_batches(tmp_path):
    make(tmp_path, "b/deep/2.txt", "b/1.txt", "a/1.txt", "loose.txt", "default/loose.txt")
    (tmp_path / "empty").mkdir()
    assert list(listed(tmp_path).items()) == [
        ("a", ["1.txt"]),
        ("b", ["1.txt", "deep/2.txt"]),
        ("default", ["default/loose.txt", "loose.txt"]),
    ]
    assert listed(tmp_path / "loose.txt") == {"default": ["loose.txt"]}


def test_globs(tmp_path):
    root = tmp_path / "set [1]"
    make(root, "2026-01/a.txt", "2026-01/x/b.TXT", "2026-01/c.md", "2025-12/a.txt", "top.txt")
    assert listed(root / "*.txt") == {"default": ["top.txt"]}
    assert listed(root / "*/a.txt") == {"2025-12": ["a.txt"], "2026-01": ["a.txt"]}
    assert listed(root / "2026-*") == {"2026-01": ["a.txt", "c.md", "x/b.TXT"]}
    assert listed(root / "**/[bt]*.txt") == {"2026-01": ["x/b.TXT"], "default": ["top.txt"]}
    assert listed(root, exclude=["*.md", "2025-12/", "2026-01/x/**", "./top.txt"]) == {"2026-01": ["a.txt"]}
    with pytest.raises(PrepError, match="No file matches"):
        listed(root / "*.pdf")


def test_litter_and_our_own_folders_are_no_input(tmp_path):
    make(tmp_path, "a.txt", ".DS_Store", ".a.txt.part", "~$a.docx", "_SUCCESS", "__MACOSX/a.txt", "prep.yaml")
    make(tmp_path, ".prep/store/a.txt", "out/.prep-output", "out/a.txt", "b/out/.prep-output", "b/out/a.txt")
    assert listed(tmp_path) == {"default": ["a.txt"]}
    assert set(listed(tmp_path, kind="code")) == {"default"}


def test_what_cannot_be_listed_is_never_taken_for_empty(tmp_path, monkeypatch):
    with pytest.raises(PrepError, match="absent"):
        listed(tmp_path / "absent")
    make(tmp_path, "locked/a.txt")
    scandir = os.scandir

    def refuse(path):  # permissions do not stop root
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    with pytest.raises(PrepError, match="locked: Permission denied"):
        listed(tmp_path)


def test_links_and_special_files(tmp_path):
    root = tmp_path / "source"
    make(tmp_path, "source/real/a.txt", "elsewhere/b.txt", "neighbour.txt")
    links = {
        "real/loop": root,
        "real/up": tmp_path,
        "latest": root / "real",
        "mounted": tmp_path / "elsewhere",
    }
    for name, target in {**links, "broken.txt": root / "gone", "self": root / "self"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.txt")
    assert list(listed(root)) == ["default", "mounted", "real"]
    assert outcomes(root) == {
        "a.txt": "text",
        "b.txt": "text",
        "broken.txt": "broken_link",
        "self": "broken_link",
        "pipe.txt": "not_a_file",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8(tmp_path):
    make(tmp_path, os.fsdecode("通知.txt".encode("gbk")))
    ((name, outcome),) = outcomes(tmp_path).items()
    assert name.encode().endswith(b".txt")
    assert outcome == "text"


def test_the_stamp_sees_an_edit_that_keeps_size_and_time(tmp_path):
    make(tmp_path, "a.txt")
    source = Input(path=str(tmp_path))
    (before,) = find_batches(source)["default"]
    status = (tmp_path / "a.txt").stat()
    make(tmp_path, "new", content="Some TEXT.")
    os.utime(tmp_path / "new", ns=(status.st_atime_ns, status.st_mtime_ns))
    (tmp_path / "new").replace(tmp_path / "a.txt")
    assert find_batches(source)["default"][0].stamp != before.stamp


def test_a_folder_of_code(tmp_path):
    root = tmp_path / "repository"
    make(root, "a.py", "Makefile", "README.md", "page.html", "venv/__init__.py", ".github/ci.yml", "t.csv")
    make(root, ".git/config", ".env", "node_modules/x/a.js", "lib/vendor/b.go", "logo.PNG", "env/pyvenv.cfg")
    make(root, "package.json", content='{"name": "x", "content": "y"}')
    make(root, "lib/data/fixture.jsonl", content='{"a": 1}\n')
    make(root, "rows.jsonl", content='{"path": "a.md", "text": "# x"}\n')
    (root / "program").write_bytes(bytes(range(256)) * 9)
    make(tmp_path, "private")
    (root / "key.py").symlink_to(tmp_path / "private")
    code = "a.py Makefile README.md page.html __init__.py ci.yml t.csv package.json"
    assert outcomes(root, kind="code") == {
        **dict.fromkeys([*code.split(), "data/fixture.jsonl", "rows.jsonl"], "code"),
        **dict.fromkeys(["node_modules/", "vendor/", "env/"], "vendored"),
        **dict.fromkeys(["logo.PNG", "program"], "binary_file"),
        ".git/": "version_control",
        ".env": "hidden_file",
        "key.py": "link",
    }


def test_rows_of_code_that_name_no_file(tmp_path):
    make(tmp_path, "lines.json", content=ROW * 2)
    make(tmp_path, "table.csv", content="code\nx = 1\n")
    for name, path, content in [
        ("lines.json", tmp_path, b"A row."),
        ("table.csv", tmp_path / "table.csv", b"x = 1"),
    ]:
        source = Input(path=str(path), kind="code")
        record = next(read_records(find_batches(source)["default"][0], source))
        assert (record.file, record.format, record.content) == (name, "code", content)


def test_a_dataset_repository_locally_and_behind_a_url(tmp_path):
    make(tmp_path, "README.md", content="---\nlicense: mit\n---\n# A data set")
    make(tmp_path, ".gitattributes", "dataset_infos.json", "load.py")
    make(tmp_path, "data/train-00000.jsonl", content=ROW)
    assert outcomes(tmp_path) == {"train-00000.jsonl": "text"}

    store = fsspec.filesystem("memory")
    store.put(str(tmp_path), "/hub", recursive=True)
    try:
        assert outcomes("memory://hub/") == outcomes("memory://hub/data/train-*") == outcomes(tmp_path)
        with pytest.raises(PrepError, match="memory://absent"):
            listed("memory://absent")
    finally:
        store.rm("/hub", recursive=True)


def test_listing_imports_nothing_heavy():
    script = (
        "import sys, prep_assets.sources.discovery, prep_assets.sources.crawling, prep_assets.text.decoding;"
        "sys.exit(bool({'pyarrow', 'numba', 'numpy', 'fsspec', 'scrapy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"path": "a", "crawl": {"urls": "http://127.0.0.1/"}},
        {"crawl": {}},
        {"crawl": {"urls": "file:///tmp/a"}},
        {"crawl": {"urls": "http://127.0.0.1/", "hosts": "http://127.0.0.1/"}},
        {"path": "a", "encoding": "chinese-ish"},
    ],
)
def test_settings_that_are_refused(settings):
    with pytest.raises(ValidationError):
        Input(**settings)


def test_survey(tmp_path):
    make(tmp_path, "a/rows.jsonl", content=ROW * 500)
    make(tmp_path, "a/odd.jsonl", content='{"words": "x"}\n')
    make(tmp_path, "b/page.html", "b/page_files/a.js", "b/page_files/b.js", "b/page_files/a.png")
    (tmp_path / "b/gbk.txt").write_bytes("社区图书馆将于下月整修，请读者留意。".encode("gbk"))
    found = survey(Input(path=str(tmp_path)), most_records=50)
    assert (found.kind, found.batches, found.files) == ("web", 2, 7)
    assert found.formats == {"jsonl": 2, "html": 1, "text": 1, "code": 2, "left out": 1}
    assert found.encodings["gb18030"] == 1
    assert 10 < len(found.records) <= 50
    assert ["words" in problem for problem in found.problems] == [True]


def test_survey_knows_code_in_files_and_in_rows(tmp_path):
    make(tmp_path, "files/a.py", "files/b.py", "files/README.md")
    make(tmp_path, "rows/part.jsonl", content='{"path": "a.c", "text": "int a;"}\n')
    for folder in ("files", "rows"):
        found = survey(Input(path=str(tmp_path / folder)))
        assert (found.kind, {record.format for record in found.records}) == ("code", {"code"})
