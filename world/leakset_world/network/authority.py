"""A certificate authority for one worker. Its key is made here, and is never written or sent anywhere."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from ipaddress import IPv4Address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

_PEM = serialization.Encoding.PEM
_SIGNS_CERTIFICATES = x509.KeyUsage(True, False, False, False, False, True, True, False, False)


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, text)])


@contextmanager
def _piped(data: bytes) -> Iterator[str]:
    """A path from which a little data can be read once. `ssl` takes only paths, and conda has no `memfd_create`."""
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb") as pipe:
            pipe.write(data)
        yield f"/proc/self/fd/{reading}"


class Authority:
    def __init__(self) -> None:
        self._key, self._hosts_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        self.certificate = self._signed(
            "leakset run", self._key, [(x509.BasicConstraints(True, 0), True), (_SIGNS_CERTIFICATES, True)]
        )
        self.context = lru_cache(256)(self._context)

    def _signed(
        self, subject: str, key: ec.EllipticCurvePrivateKey, extensions: list[tuple[x509.ExtensionType, bool]]
    ) -> bytes:
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            _name("leakset run"),
            _name(subject),
            key.public_key(),
            x509.random_serial_number(),
            now - day,
            now + 90 * day,
        )
        for extension, is_critical in [
            (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False),
            *extensions,
        ]:
            builder = builder.add_extension(extension, is_critical)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)

    def _context(self, host: str) -> ssl.SSLContext:
        names: list[x509.GeneralName] = [x509.DNSName(host)]
        if host.rpartition(".")[2] == "localhost":
            names += [x509.DNSName("localhost"), x509.IPAddress(IPv4Address("127.0.0.1"))]
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        certificate = self._signed(
            "leakset stand-in", self._hosts_key, [(x509.SubjectAlternativeName(names), False), (usage, False)]
        )
        key = self._hosts_key.private_bytes(
            _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1", "h2"])
        # A client that closes with unread tickets resets the connection, and may lose what it had queued.
        context.num_tickets = 0
        with _piped(certificate) as certificate_path, _piped(key) as key_path:
            context.load_cert_chain(certificate_path, key_path)
        return context
