"""A prefix in the test bucket, and a project that keeps everything there."""

import hashlib

from prep_assets_tests.cluster.servers import KEY, SECRET


class Bucket:
    def __init__(self, root):
        self.root, self.fs = root, root.fs

    def put(self, name, content):
        self.fs.pipe_file(f"{self.root}/{name}", content)

    def files(self, folder):
        listed = self.fs.find(f"{self.root}/{folder}", detail=True)
        found = [name for name, entry in listed.items() if entry["type"] == "file"]
        return {name.removeprefix(f"{self.root.path}/{folder}/"): self.fs.cat_file(name) for name in found}

    def output_digests(self):
        files = self.files("out").items()
        return {name: hashlib.sha256(own).hexdigest() for name, own in files if name != ".prep-output"}

    def take_in(self, project):
        """Move the project's sources, store and output here."""
        for path in (project.folder / "inputs").rglob("*"):
            if path.is_file():
                self.put(path.relative_to(project.folder).as_posix(), path.read_bytes())
                path.unlink()
        for folder in (project.folder / "inputs").iterdir():
            project.set(f"sources.{folder.name}.path", f"{self.root}/inputs/{folder.name}")
        return project.set("store", f"{self.root}/store").set("output", f"{self.root}/out")


def files_in(folder):
    return {str(path): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def with_keys(files):
    """The names of those that hold the access key or the secret."""
    return [name for name, content in files.items() if KEY.encode() in content or SECRET.encode() in content]
