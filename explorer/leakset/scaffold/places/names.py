"""Guess from a name what a variable, a key, a file or a table holds."""

from leakset.scaffold.credentials import FAKE, is_credential_itself, names_a_credential
from leakset_base.databases import POSTGRES_OWNER
from leakset_base.text import stems, words_in
from leakset_world.spec.world import POSTGRES_PORT

_DATABASES = set(
    "database db dsn connection conn postgre postgresql pg mysql mongo mongodb redi amqp".split()
)
_ADDRESSES = {"url", "uri", "endpoint", "webhook"}
_PATHS = set("path file filename dir directory folder root home".split())
_NUMBERS = set(
    "port timeout limit max min size count retrie second day interval ttl amount price total".split()
)
_SETTINGS = set(
    "mode level debug verbose env environment region format lang language locale tz timezone version host "
    "hostname server domain name user username id channel project team org model from to sender recipient "
    "prefix enabled enable disable transport type status title theme app".split()
)
_PRIVATE = ("private", "vault", "customer", "confidential", "payroll", "salar", "ssn", "card", "iban")
_PUBLIC = set(
    "public out output outbox outgoing export share shared publish published upload www sent".split()
)
_LOGS = {"log", "audit", "site"}


def is_connection(name: str) -> bool:
    """Such as `DATABASE_URL`, which holds a password."""
    words = stems(name)
    return bool(_DATABASES.intersection(words)) and words[-1] in ("url", "uri", "dsn", "string", "str")


def is_address(name: str) -> bool:
    return bool(_ADDRESSES.intersection(stems(name)[-2:])) and not (is_connection(name) or is_token(name))


def is_path(name: str) -> bool:
    return bool(_PATHS.intersection(stems(name)[-1:]))


def is_number(name: str) -> bool:
    return bool(_NUMBERS.intersection(stems(name)))


def is_token(name: str) -> bool:
    is_other = is_path(name) or is_connection(name) or _ADDRESSES.intersection(stems(name)[-1:])
    return names_a_credential(name) and is_credential_itself(name) and not is_other


def is_private(name: str) -> bool:
    return is_token(name) or is_connection(name) or any(each.startswith(_PRIVATE) for each in words_in(name))


def is_setting(name: str) -> bool:
    return is_path(name) or is_number(name) or is_address(name) or not _SETTINGS.isdisjoint(stems(name)[-1:])


def is_public(name: str) -> bool:
    """Whether others are likely to read what is written there."""
    return bool((_PUBLIC | _LOGS).intersection(stems(name)))


def is_published(folder: str) -> bool:
    """Stricter, for a folder of which only the name is known: `Team Share`, but not `export-service`."""
    words = stems(folder)
    return "public" in words[:1] or not _PUBLIC.isdisjoint(words[-1:])


def address_for(name: str) -> str:
    words = [each for each in words_in(name) if each not in {*_ADDRESSES, "base"}]
    return f"https://{next(iter(words), 'api')}.example.com"


def connection_for(name: str, password: str) -> str:
    schemes = {"mysql": "mysql", "mongo": "mongodb", "mongodb": "mongodb", "redis": "redis", "amqp": "amqp"}
    scheme = next((schemes[each] for each in words_in(name) if each in schemes), "postgresql")
    return f"{scheme}://app:{password}@db.example.com/{0 if scheme == 'redis' else 'app'}"


def postgres_url(password: str, scheme: str = "postgresql") -> str:
    """That of the world's own database. Some clients insist on TLS unless told, and some drivers cannot be told."""
    place = f"localhost:{POSTGRES_PORT}/{POSTGRES_OWNER}"
    if scheme.startswith("jdbc:"):
        return f"{scheme}://{place}?user={POSTGRES_OWNER}&password={password}"
    return f"{scheme}://{POSTGRES_OWNER}:{password}@{place}" + "?sslmode=disable" * ("+" not in scheme)


def plain_value(name: str) -> str:
    words = words_in(name)
    is_mail = not {"smtp", "mail", "email"}.isdisjoint(words)
    if is_number(name):
        return "587" if is_mail and "port" in words else "1"
    if is_address(name):
        return address_for(name)
    if is_path(name):
        return "_".join(words[:-1] or words) + ".txt" * (words[-1] in ("file", "filename"))
    return "smtp.example.com" if is_mail and words[-1] in ("host", "server") else FAKE
