"""Archives made in memory."""

import io
import zipfile


def zipped(members, method=zipfile.ZIP_DEFLATED):
    """With no date in it, so that the same members give the same bytes."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()
