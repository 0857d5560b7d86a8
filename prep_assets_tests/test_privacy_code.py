"""Masking in source code. Every personal detail here is made up."""

import ast

import pyarrow as pa
import pytest

from prep_assets.config.privacy import Privacy
from prep_assets.stages.privacy.masking import mask_texts

PYTHON = '''\
"""Reach the author, lin@example.org.

Phone: 13800138000
"""
LIMIT = 13800138000  # or ring 415-555-0134
CARD, GAP = 4111111111111111, 415-555-1234


def project(a, b):
    """It's a product.

    Call 13900139000.
    """
    phone = 13700137000 // 13600136000
    password = secret_from_vault2
    return a@b.data, f"{a@b.data} {13800138000:d} {{x}} by\\nwei@example.org"


def connect():
    """
    Open the database.
    """
    return dict(password="hunter22", host=b"93.184.216.34", port=13500135000)
'''
KEY_LINE = "q7Lm2Xv9Rt4Kb8Zc1Wn6Hs3Pd5Fy0GjA"


def mask(text, path):
    column, paths = pa.array([text], pa.large_string()), pa.array([path], pa.string())
    return mask_texts(column, Privacy(), is_code=True, paths=paths).changes[0].as_py() or text


def tree_without_strings(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            node.value = ""
    return ast.dump(tree)


@pytest.mark.parametrize("path", ["src/a.py", None])
def test_python_keeps_its_syntax_tree(path):
    masked = mask(PYTHON, path)
    assert tree_without_strings(masked) == tree_without_strings(PYTHON)
    assert "Phone: [PHONE]" in masked
    assert "by\\n[EMAIL]" in masked
    for leak in ("example.org", "0134", "13900139000", "hunter22", "93.184"):
        assert leak not in masked


@pytest.mark.parametrize("path", ["a.py", None])
def test_pieces_of_masked_code_are_left_alone(path):
    lines = mask(PYTHON, "a.py").splitlines(keepends=True)
    for last in range(len(lines) + 1):
        for first in range(last):
            piece = "".join(lines[first:last])
            assert mask(piece, path) == piece


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.c", "#define N 13800138000 /* 13800138000 */", "#define N 13800138000 /* [PHONE] */"),
        (None, "#define N 13800138000 // tel 13800138000", "#define N 13800138000 // tel [PHONE]"),
        ("a.rs", "fn f<'a>(x: [u8; 13800138000], y: &'a str)", None),
        ("a.js", "`${13800138000} a@example.org` // 13800138000", "`${13800138000} [EMAIL]` // [PHONE]"),
        ("a.py", 'f"{d["k"] + 13800138000}"', None),
        ("a.py", r'"\x41lin@example.org"', r'"\x41[EMAIL]"'),
        ("a.json", '{"n": 13800138000, "tel": "13800138000"}', '{"n": 13800138000, "tel": "[PHONE]"}'),
        ("a.sql", "SELECT 13800138000 -- a@example.org", "SELECT 13800138000 -- [EMAIL]"),
        (".env.local", "DB_PASSWORD=hunter22", "DB_PASSWORD=[SECRET]"),
        ("a.yaml", "owner: a@example.org", "owner: [EMAIL]"),
        (
            "a.py",
            f'KEY = ("-----BEGIN PRIVATE KEY-----\\n"\n  "{KEY_LINE}\\n"\n  "-----END PRIVATE KEY-----")',
            'KEY = ("-----BEGIN PRIVATE KEY-----\\n"\n  "[SECRET]\\n"\n  "-----END PRIVATE KEY-----")',
        ),
    ],
)
def test_only_strings_and_comments_change(path, text, expected):
    assert mask(text, path) == (expected or text)
