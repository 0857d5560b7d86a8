"""The zip of XML files that a DOCX or an EPUB is, read within a limit. No name in it becomes a path."""

import io
import zipfile
import zlib
from typing import TypeAlias

from lxml import etree

from prep_assets.errors import Dropped

MAX_UNPACKED_BYTES = 128_000_000
"""Of the members that are read, so pictures do not count. A thousand pages of Word XML take 10 MB."""

Node: TypeAlias = etree._Element


class Archive:
    def __init__(self, content: bytes, kind: str) -> None:
        self.kind = kind
        self.allowance = MAX_UNPACKED_BYTES
        try:
            self.zip = zipfile.ZipFile(io.BytesIO(content))
        except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
            raise self.corrupt(str(error)) from error
        # Writers often disagree with their own index about case.
        self.members = {member.filename.lower(): member for member in self.zip.infolist()}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.members

    def corrupt(self, detail: str) -> Dropped:
        return Dropped("corrupt_file", f"not a readable {self.kind} file: {detail}")

    def read(self, name: str) -> bytes:
        if name not in self:
            raise self.corrupt(f"{name} is missing")
        member = self.members[name.lower()]
        if member.flag_bits & 1:
            raise Dropped("password_protected", f"the {self.kind} file needs a password")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.corrupt(f"{name} is packed by a method that the format forbids")
        self.allowance -= member.file_size
        if self.allowance < 0:
            raise Dropped("zip_bomb", f"its text unpacks to more than {MAX_UNPACKED_BYTES:,} bytes")
        try:
            with self.zip.open(member) as stream:
                return stream.read(member.file_size + 1)  # bounded, even where the index lies
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
            raise self.corrupt(f"{name}: {error}") from error

    def xml(self, name: str) -> Node:
        """The tree, with tags stripped of their namespaces: strict and transitional files differ in those."""
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            root = etree.fromstring(self.read(name), parser)
        except etree.XMLSyntaxError as error:
            raise self.corrupt(f"{name}: {error}") from error
        for node in root.iter(etree.Element):
            node.tag = node.tag.rpartition("}")[2]
        return root


def attribute(node: Node | None, name: str = "val", default: str = "") -> str:
    """An attribute in any namespace."""
    if node is not None:
        for key, value in node.items():
            if key.rpartition("}")[2] == name:
                return str(value)
    return default
