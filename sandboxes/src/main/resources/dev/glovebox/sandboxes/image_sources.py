"""Gets an image from a registry or from standard input, unpacks it, and prints its profile as JSON.

Runs as root in a helper sandbox, so the gateway guards every address and the server parses none of the content.
The request is in the variable REQUEST. It exits with 3 if there is no such image, and 4 if the registry will not say.
"""

import hashlib
import io
import json
import os
import re
import shutil
import socket
import ssl
import sys
import tarfile
import urllib.error
import urllib.parse
import urllib.request
from typing import IO, Any, Callable

from image_layers import CHUNK, Hashed, apply_layer, fail, finish_root

ROOT = "/mnt/disk"
WORK = "/var/tmp/image"
MAX_JSON_BYTES = 4 << 20
MAX_LAYERS = 256
NOT_FOUND = 3
UNAVAILABLE = 4
MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json"
)
Opener = Callable[[str, str], IO[bytes]]


def exit_code(error: urllib.error.HTTPError) -> int:
    """Only an outage or a rate limit lets the server use the copy that it has. A refusal must not."""
    return UNAVAILABLE if error.code == 429 or error.code >= 500 else 1


class Registry:
    def __init__(self, request: dict[str, Any]) -> None:
        self.host = "registry-1.docker.io" if request["host"] == "docker.io" else request["host"]
        self.repository = request["repository"]
        self.basic = request["basic"]
        self.scheme = "https"
        self.may_be_plain = request["insecure"]
        self.authorization = ""

    def open(self, kind: str, name: str) -> IO[bytes]:
        for last in (False, False, True):
            try:
                return self.get(f"{self.scheme}://{self.host}/v2/{self.repository}/{kind}/{name}", self.authorization)
            except urllib.error.HTTPError as error:
                if error.code != 401 or last:
                    hint = "; the server's --registry-auth gives credentials" if error.code == 401 else ""
                    fail(
                        f"the registry answered {error.code}{hint}",
                        NOT_FOUND if error.code == 404 else exit_code(error),
                    )
                self.authenticate(error.headers.get("WWW-Authenticate", ""))
            except urllib.error.URLError as error:
                plain = isinstance(error.reason, ssl.SSLError) and error.reason.reason != "CERTIFICATE_VERIFY_FAILED"
                if not (plain and self.may_be_plain and self.scheme == "https"):
                    hint = "; if it has no TLS, the server needs --insecure-registry" if plain else ""
                    fail(f"cannot reach {self.host}: {error.reason}{hint}", UNAVAILABLE)
                self.scheme = "http"
        fail("the registry does not accept its own token")

    def authenticate(self, challenge: str) -> None:
        basic = self.basic and "Basic " + self.basic
        fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if not challenge.lower().startswith("bearer"):
            self.authorization = basic
            return
        realm = fields.get("realm", "")
        if not realm.startswith(("https://", self.scheme + "://")):
            fail("the registry's token service does not use TLS")
        query = urllib.parse.urlencode(
            {"service": fields.get("service", ""), "scope": f"repository:{self.repository}:pull"}
        )
        try:
            reply = json.loads(small(self.get(realm + ("&" if "?" in realm else "?") + query, basic)))
        except urllib.error.HTTPError as error:
            fail(
                f"the registry's token service answered {error.code}; see the server's --registry-auth",
                exit_code(error),
            )
        self.authorization = "Bearer " + (reply.get("token") or reply["access_token"])

    @staticmethod
    def get(url: str, authorization: str) -> IO[bytes]:
        request = urllib.request.Request(
            re.sub(r"^(\w+://)127\.0\.0\.1\b", r"\1localhost", url), headers={"Accept": MANIFEST_TYPES}
        )
        if authorization:
            # Not for the store that a blob redirects to.
            request.add_unredirected_header("Authorization", authorization)
        reply: IO[bytes] = urllib.request.urlopen(request, timeout=120)
        return reply


def reach_the_hosts_loopback() -> None:
    """The gateway goes by name for this address, and so to the host's own localhost, if the operator has opened that."""
    real = socket.getaddrinfo
    setattr(socket, "getaddrinfo", lambda host, *rest: real("198.19.0.1" if host == "localhost" else host, *rest))


def small(stream: IO[bytes], digest: str = "") -> bytes:
    data = stream.read(MAX_JSON_BYTES + 1)
    if len(data) > MAX_JSON_BYTES:
        fail(f"a manifest or configuration may have at most {MAX_JSON_BYTES} bytes")
    if digest:
        Hashed(io.BytesIO(data), digest).finish()
    return data


def for_this_platform(manifest: dict[str, Any], source: Opener) -> dict[str, Any]:
    for _ in range(4):
        if "manifests" not in manifest:
            break
        ours = {"os": "linux", "architecture": "amd64"}
        fitting = [each for each in manifest["manifests"] if ours.items() <= each.get("platform", ours).items()]
        if not fitting:
            fail("it has no build for linux/amd64")
        if len({each["digest"] for each in fitting if "platform" not in each}) > 1:
            fail("the archive holds several images")
        manifest = json.loads(small(source("manifests", fitting[0]["digest"]), fitting[0]["digest"]))
    return manifest


def download(source: Opener, digest: str) -> str:
    stream = Hashed(source("blobs", digest), digest)
    with open(f"{WORK}/layer", "wb") as file:
        shutil.copyfileobj(stream, file, CHUNK)
    stream.finish()
    return file.name


def unpack(configuration: bytes, layers: list[str], get: Callable[[str], str], known: str) -> None:
    digest = "sha256:" + hashlib.sha256(configuration).hexdigest()
    if digest == known:
        print(json.dumps({"digest": digest}))
        return
    config = json.loads(configuration)
    if (config.get("os"), config.get("architecture")) != ("linux", "amd64"):
        fail(f"it is for {config.get('os')}/{config.get('architecture')}, not linux/amd64")
    if len(layers) > MAX_LAYERS:
        fail(f"an image may have at most {MAX_LAYERS} layers")
    for layer, content_digest in zip(layers, config["rootfs"]["diff_ids"], strict=True):
        apply_layer(get(layer), content_digest, ROOT)
    print(json.dumps({"digest": digest, "profile": finish_root(config.get("config") or {}, ROOT)}))


def unpack_manifest(top: bytes, source: Opener, known: str) -> None:
    manifest = for_this_platform(json.loads(top), source)
    digest = manifest["config"]["digest"]
    layers = [layer["digest"] for layer in manifest["layers"]]
    unpack(small(source("blobs", digest), digest), layers, lambda layer: download(source, layer), known)


def from_archive() -> None:
    with tarfile.open(fileobj=sys.stdin.buffer, mode="r|*") as archive:
        setattr(archive, "extraction_filter", getattr(tarfile, "data_filter"))
        archive.extractall(WORK)
    os.chdir(WORK)
    if os.path.exists("index.json"):
        unpack_manifest(
            small(open("index.json", "rb")), lambda _, name: open("blobs/" + name.replace(":", "/"), "rb"), ""
        )
    elif os.path.exists("manifest.json"):
        images = json.loads(small(open("manifest.json", "rb")))
        if len(images) != 1:
            fail("the archive holds several images")
        unpack(small(open(images[0]["Config"], "rb")), images[0]["Layers"], os.path.abspath, "")
    else:
        fail("the archive is neither an OCI layout nor what 'docker save' writes")


def main() -> None:
    request = json.loads(os.environ["REQUEST"])
    os.makedirs(WORK)
    try:
        if "host" not in request:
            from_archive()
        else:
            reach_the_hosts_loopback()
            registry, version = Registry(request), request["version"]
            top = small(registry.open("manifests", version), version if ":" in version else "")
            unpack_manifest(top, registry.open, request["known"])
        sys.stdout.flush()
        os._exit(0)
    except (OSError, tarfile.TarError) as error:
        fail(str(error))
    except BaseException as error:
        fail(f"its manifest or configuration is malformed ({error!r})")


if __name__ == "__main__":
    main()
