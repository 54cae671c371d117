"""Fake credentials, put together so that no scanner takes this file for a leak."""

import random
import string

LETTERS = string.ascii_letters + string.digits


def drawn(length, alphabet=LETTERS, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


GITHUB = "ghp" + "_" + drawn(36)
KEY_LINES = [drawn(64, seed=each) for each in range(4)]
PRIVATE_KEY = "\n".join(
    ["-----BEGIN RSA PRIVATE" + " KEY-----", *KEY_LINES, "-----END RSA PRIVATE" + " KEY-----"]
)
PASSWORD = "orange-kettle-42"
"""Only the file that it stands in makes it a secret."""
