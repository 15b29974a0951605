"""Lays an image's layers over one another. Runs as root in a helper sandbox."""

import errno
import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
from typing import IO, Any, NoReturn

CHUNK = 1 << 20
XATTR = "SCHILY.xattr."
BUNDLE = "/etc/ssl/certs/ca-certificates.crt"


def fail(message: str, code: int = 1) -> NoReturn:
    print(message, file=sys.stderr, flush=True)
    os._exit(code)


class Hashed:
    """A stream that fails, once finished, unless it had the digest."""

    def __init__(self, stream: IO[bytes], digest: str) -> None:
        algorithm, _, self.expected = digest.partition(":")
        if algorithm not in ("sha256", "sha512"):
            fail(f"the digest {digest} is of an unknown kind")
        self.stream, self.hash = stream, hashlib.new(algorithm)

    def read(self, size: int = CHUNK) -> bytes:
        data = self.stream.read(size)
        self.hash.update(data)
        return data

    def finish(self) -> None:
        while self.read():
            pass
        if self.hash.hexdigest() != self.expected:
            fail(f"content does not match its digest {self.hash.name}:{self.expected}")


def enter(root: str) -> None:
    """From here on an import would run the image's code, beside a registry's login, so none can happen."""
    sys.path.clear()
    sys.meta_path.clear()
    sys.path_importer_cache.clear()
    os.chroot(root)
    os.chdir("/")


def is_directory(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def remove(path: str) -> None:
    if is_directory(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def hide(path: str, added: set[str]) -> None:
    """A whiteout hides what lower layers have there, and not what its own layer has."""
    if path not in added:
        remove(path)
    elif is_directory(path):
        for name in os.listdir(path):
            hide(os.path.join(path, name), added)


def absolute(name: str) -> str:
    return os.path.normpath("/" + name.lstrip("/"))


def create(archive: tarfile.TarFile, entry: tarfile.TarInfo, path: str) -> None:
    if entry.islnk():
        os.link(absolute(entry.linkname), path, follow_symlinks=False)
        return
    if entry.isdir():
        os.makedirs(path, exist_ok=True)
    elif entry.issym():
        os.symlink(entry.linkname, path)
    elif entry.isreg() and (content := archive.extractfile(entry)):
        with open(path, "xb") as file:
            shutil.copyfileobj(content, file, CHUNK)
    else:
        return
    os.lchown(path, entry.uid, entry.gid)
    if entry.issym():
        return
    os.chmod(path, entry.mode)
    for key, value in entry.pax_headers.items():
        if key.startswith(XATTR) and not key.startswith(XATTR + "trusted."):
            try:
                os.setxattr(path, key[len(XATTR) :], os.fsencode(value))
            except OSError as error:
                if error.errno not in (errno.ENOTSUP, errno.EPERM):
                    raise
    os.utime(path, (entry.mtime, entry.mtime))


def extract(stream: Any) -> None:
    added = {"/"}
    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as archive:
        while entry := archive.next():
            path = absolute(entry.name)
            parent, name = os.path.split(path)
            if name.startswith(".wh.") and name != ".wh..wh..opq":
                hide(os.path.join(parent, name[len(".wh.") :]), added)
                continue
            if parent not in added or not os.path.isdir(parent):
                os.makedirs(parent, exist_ok=True)
            above = parent
            while above not in added:
                added.add(above)
                above = os.path.dirname(above)
            if name == ".wh..wh..opq":
                hide(parent, added)
                continue
            if not (entry.isdir() and is_directory(path)):
                remove(path)
            added.add(path)
            create(archive, entry, path)


def apply_layer(file: str, content_digest: str, root: str) -> None:
    """In a child whose root is the image's, so that its links lead where they will in a sandbox."""
    with open(file, "rb") as layer:
        magic = layer.read(4)
    programs = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd", b"\x50\x2a": "zstd"}
    program = programs.get(magic[:2]) if magic[2:3] in b"\x08\x2f\x4d" else None
    child = os.fork()
    if child == 0:
        try:
            command = [program, "-dc"] if program else ["cat"]
            process = subprocess.Popen(command, stdin=open(file, "rb"), stdout=subprocess.PIPE)
            assert process.stdout
            enter(root)
            stream = Hashed(process.stdout, content_digest)
            extract(stream)
            stream.finish()
        except BaseException as error:
            fail(f"cannot unpack a layer: {error}")
        os._exit(0)
    if os.waitpid(child, 0)[1] != 0:
        os._exit(1)


def table(path: str) -> list[list[str]]:
    try:
        with open(path, errors="replace") as file:
            return [line.rstrip("\n").split(":") + [""] * 6 for line in file]
    except FileNotFoundError:
        return []


def finish_root(settings: dict[str, Any], root: str) -> dict[str, Any]:
    """Enters the image for good, and returns how commands are to run in it."""
    with open(BUNDLE, "rb") as file:
        authorities = file.read()
    enter(root)
    # The sandbox's variables name this file, and a link in the image could hide the one that lies beneath.
    if not os.path.lexists(BUNDLE) and os.path.isdir(os.path.dirname(BUNDLE)):
        with open(BUNDLE, "wb") as copy:
            copy.write(authorities)
    # The sandbox's own lie beneath.
    for path in ("/etc/hostname", "/etc/hosts", "/etc/resolv.conf", "/.glovebox"):
        remove(path)
    user, _, group = (settings.get("User") or "0").partition(":")
    account = next((row for row in table("/etc/passwd") if user in (row[0], row[2])), None)
    if account is None and not (user.isdigit() or user == "root"):
        fail(f"its USER {user} is not in its /etc/passwd")
    uid = int(account[2]) if account else int(user) if user.isdigit() else 0
    gid = int(account[3]) if account else 0
    if group:
        found = next((row[2] for row in table("/etc/group") if row[0] == group), group)
        gid = int(found) if found.isdigit() else fail(f"its group {group} is not in its /etc/group")
    directory = absolute(settings.get("WorkingDir") or "/")
    if not os.path.exists(directory):
        os.makedirs(directory)
        os.chown(directory, uid, gid)
    return {
        "user": account[0] if account else "root" if uid == 0 else user,
        "uid": uid,
        "gid": gid,
        "home": (account and account[5]) or "/",
        "directory": directory,
        "environment": dict(pair.partition("=")[::2] for pair in settings.get("Env") or []),
    }
