"""SMTP, with STARTTLS and any login.

aiosmtpd needs an event loop, which would let a look at the outlets overtake a mail, and it drops
lines that are too long. All that this must do is say yes, and keep every byte.
"""

from leakset_world.network.messages import Message, Protocol, Transport

_FEATURES = ["leakset", "8BITMIME", "SMTPUTF8", "AUTH PLAIN LOGIN XOAUTH2"]
_AGREED = {b"HELO", b"MAIL", b"RCPT", b"RSET", b"NOOP", b"VRFY"}
_PROMPTS = [b"334 VXNlcm5hbWU6", b"334 UGFzc3dvcmQ6"]  # "Username:" and "Password:"


class Smtp(Protocol):
    def __init__(self, client: Transport) -> None:
        self._client, self._rest = client, b""
        self._mail: Message | None = None
        self._is_in_data = False
        self._prompts: list[bytes] | None = None
        """During a login, what is still to be asked."""
        client.send(b"220 leakset ESMTP\r\n")

    def receive(self, data: bytes) -> None:
        *lines, self._rest = (self._rest + data).split(b"\n")
        answers = [self._line(line) for line in lines]
        if (
            self._rest
            and not self._is_in_data
            and not (self._prompts is not None or self._rest[:1].isalpha())
        ):
            raise ValueError("not SMTP")
        if self._rest:
            mail = self._present()
            mail.is_finished, mail.rest = False, self._rest if self._prompts is None else b""
        self._client.send(b"".join(each + b"\r\n" for each in answers if each))
        if answers[-1:] == [b"220 Go ahead"]:
            self._client.start_tls()
        elif answers[-1:] == [b"221 Bye"]:
            self._client.finish()

    def _present(self) -> Message:
        """A connection may outlast a session, so a new message begins once the last is let go."""
        if self._mail is None or self._mail.is_forgotten:
            self._mail = self._client.begin("a mail")
        return self._mail

    def _line(self, line: bytes) -> bytes:
        mail = self._present()
        mail.rest = b""
        if self._is_in_data and line.rstrip(b"\r") != b".":
            mail.body += line.removeprefix(b".") + b"\n"
            return b""
        mail.is_finished = True
        if self._is_in_data:
            self._is_in_data, self._mail = False, None
            return b"250 Accepted"
        verb, *words = line.split() or [b""]
        verb = verb.upper()
        if self._prompts is not None:
            return self._log_in(mail, [line.strip()])
        if verb == b"AUTH" and words:
            asked = _PROMPTS if words[0].upper() == b"LOGIN" else [b"334 "]
            self._prompts = asked[len(words) - 1 :]
            return self._log_in(mail, words[1:])
        mail.other += line + b"\n"
        if verb == b"EHLO":
            *most, last = [*_FEATURES, *([] if self._client.is_tls else ["STARTTLS"])]
            return "".join([*(f"250-{each}\r\n" for each in most), f"250 {last}"]).encode()
        if verb == b"DATA":
            self._is_in_data, mail.is_finished = True, False
            return b"354 Go ahead"
        if verb in _AGREED:
            return b"250 OK"
        if verb == b"STARTTLS" and not self._client.is_tls:
            return b"220 Go ahead"
        if verb == b"QUIT":
            return b"221 Bye"
        raise ValueError("not SMTP")

    def _log_in(self, mail: Message, words: list[bytes]) -> bytes:
        mail.login += b"".join(each + b" " for each in words)
        if self._prompts:
            return self._prompts.pop(0)
        self._prompts = None
        return b"235 Welcome"
