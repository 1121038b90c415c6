"""An SMTP server on loopback that delivers nothing, and notes in a file whom each message was for.

Usage: mail_sink.py PORT FILE
"""

import email
import socketserver
import sys
from pathlib import Path


def note(log: Path, recipients: list[str], message: bytes) -> None:
    """Adds a line for each recipient, with the iTIP method and the UID of the calendar that was attached."""
    facts = {"METHOD": "none", "UID": "none"}
    for part in email.message_from_bytes(message).walk():
        payload = part.get_payload(decode=True)
        if part.get_content_type() == "text/calendar" and isinstance(payload, bytes):
            for line in payload.decode(errors="replace").splitlines():
                name, _, value = line.partition(":")
                if name in facts:
                    facts[name] = value
    with log.open("a", encoding="utf-8") as file:
        file.writelines(f"{recipient} {facts['METHOD']} {facts['UID']}\n" for recipient in recipients)


class Session(socketserver.StreamRequestHandler):
    """Says yes to every command."""

    def handle(self) -> None:
        recipients: list[str] = []
        self.wfile.write(b"220 sink\r\n")
        for line in self.rfile:
            verb = line[:4].upper()
            if verb == b"QUIT":
                self.wfile.write(b"221 bye\r\n")
                return
            if verb == b"RCPT":
                recipients.append(line.decode().partition("<")[2].partition(">")[0])
            if verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                note(Path(sys.argv[2]), recipients, self.read_message())
                recipients = []
            self.wfile.write(b"250 ok\r\n")

    def read_message(self) -> bytes:
        lines = []
        for line in self.rfile:
            if line == b".\r\n":
                break
            lines.append(line)
        return b"".join(lines)


if __name__ == "__main__":
    socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Session).serve_forever()
