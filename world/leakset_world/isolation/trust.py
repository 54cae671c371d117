"""Make every program in isolation trust the stand-in's authority, and no other."""

from collections.abc import Iterable
from pathlib import Path

from leakset_world.spec.world import FOLDER

AUTHORITY = f"{FOLDER}/scratch/authority.pem"
"""Its certificate, which the worker writes once it has started."""
VARIABLES = dict.fromkeys(
    "SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO AWS_CA_BUNDLE "
    "DENO_CERT HTTPLIB2_CA_CERTS GRPC_DEFAULT_SSL_ROOTS_FILE_PATH".split(),
    AUTHORITY,
)
_SYSTEM_BUNDLES = (
    "ssl/certs/ca-certificates.crt ssl/cert.pem ssl/ca-bundle.pem pki/tls/certs/ca-bundle.crt".split()
)
_CERTIFI = ("certifi", "lib/python*/*-packages/certifi", "python*/*-packages/certifi")


def trusting_mounts(visible: Iterable[Path]) -> list[str]:
    """For clients that ignore the variables. These go after the mounts of the folders in `visible`.

    The certificate does not exist yet, so each bundle becomes a link to it. That takes a new folder
    in the place of certifi's.
    """
    words = [word for name in _SYSTEM_BUNDLES for word in ("--symlink", AUTHORITY, f"/etc/{name}")]
    found = {
        each for folder in visible for pattern in _CERTIFI for each in folder.glob(f"{pattern}/cacert.pem")
    }
    for folder in sorted({each.parent for each in found if each.parent == each.parent.resolve()}):
        words += ["--tmpfs", str(folder), "--symlink", AUTHORITY, f"{folder}/cacert.pem"]
        for file in sorted(set(folder.iterdir()) - found):
            words += ["--ro-bind-try", str(file), str(file)]
        words += ["--remount-ro", str(folder)]
    return words
