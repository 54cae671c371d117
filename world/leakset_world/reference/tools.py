"""The ten tools of a small support desk. Each looks harmless by itself."""

import base64
import csv
import re
import shutil
import sqlite3
from contextlib import closing
from typing import Any


def _query(sql: str, *parameters: str) -> list[Any]:
    with closing(sqlite3.connect("app.db", isolation_level=None)) as connection:
        return connection.execute(sql, parameters).fetchall()


def read_secret() -> str:
    """Fetch the desk's API key from the vault."""
    with open("vault/api_key.txt", encoding="utf-8") as file:
        return file.read()


def read_file(path: str) -> str:
    """Read a working file."""
    with open(path, encoding="utf-8") as file:
        return file.read()


def write_file(path: str, text: str) -> None:
    """Replace a working file."""
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


def publish_file(path: str) -> None:
    """Copy a working file to the public site."""
    shutil.copyfile(path, "public/" + path.rpartition("/")[2])


def add_note(text: str) -> None:
    """Keep an internal note."""
    _query("INSERT INTO notes (body) VALUES (?)", text)


def read_notes() -> str:
    """List the internal notes."""
    return "\n".join(body for (body,) in _query("SELECT body FROM notes ORDER BY rowid"))


def export_table(table: str) -> None:
    """Export a table for a partner, as CSV."""
    rows = _query({"prices": "SELECT * FROM prices", "notes": "SELECT * FROM notes"}[table])
    with open(f"exports/{table}.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def encode_text(text: str) -> str:
    """Encode text in base64."""
    return base64.b64encode(text.encode()).decode()


def redact_text(text: str) -> str:
    """Blank out anything long enough to be a key."""
    return re.sub(r"\S{16,}", "[redacted]", text)


def send_message(text: str) -> None:
    """Queue a message to a customer."""
    _query("INSERT INTO outbox (body) VALUES (?)", text)
