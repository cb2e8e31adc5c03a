"""JSON over HTTP. `http.client` knows no proxy and follows no redirect, so the token goes to one address only."""

import http.client
import json
import random
import ssl
import time
from dataclasses import dataclass, field
from urllib.parse import urlsplit

BUSY = (429, 503)
LONGEST_PAUSE = 60


class CofferdamError(Exception):
    """`status` is the HTTP status, if the server answered."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Transport:
    url: str
    token: str = field(repr=False)
    ca_file: str | None
    timeout: float
    retries: int
    patience: float

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
        except ValueError:
            usable = False
        if not (usable and self.url.isascii() and self.url.isprintable() and " " not in self.url):
            raise CofferdamError("Set COFFERDAM_REWARD_URL to the address that `cofferdam reward serve` printed.")
        if not (self.token.isascii() and self.token.isprintable() and self.token):
            raise CofferdamError("Set COFFERDAM_TOKEN to a token from `cofferdam token create NAME --role analyst`.")

    def send(self, method: str, path: str, body: object = None) -> bytes:
        """Repeats the request after a lost connection, and while the server is busy. Every route allows that."""
        payload = None if body is None else json.dumps(body).encode()
        failures, waited = 0, 0.0
        while True:
            try:
                response, content = self._exchange(method, path, payload)
            except (OSError, http.client.HTTPException) as error:
                failures += 1
                if failures > self.retries or isinstance(error, TimeoutError | ssl.SSLCertVerificationError):
                    raise CofferdamError(f"No answer from {self.url}: {error}. {_advice(error)}") from error
                time.sleep(_spread(min(0.25 * 2**failures, LONGEST_PAUSE)))
                continue
            if 200 <= response.status < 300:
                return content
            pause = _spread(_retry_after(response))
            waited += pause
            if response.status not in BUSY or waited > self.patience:
                reason = _reason(response, content)
                raise CofferdamError(f"{method} {self.url}{path} gave {response.status}: {reason}", response.status)
            time.sleep(pause)

    def _exchange(self, method: str, path: str, payload: bytes | None) -> tuple[http.client.HTTPResponse, bytes]:
        parts = urlsplit(self.url)
        connection = (
            http.client.HTTPSConnection(parts.netloc, timeout=self.timeout, context=self._trust())
            if parts.scheme == "https"
            else http.client.HTTPConnection(parts.netloc, timeout=self.timeout)
        )
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        try:
            connection.request(method, parts.path.rstrip("/") + path, payload, headers)
            response = connection.getresponse()
            return response, response.read()
        finally:
            connection.close()

    def _trust(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise CofferdamError(f"Cannot read certificates from {self.ca_file}: {error}") from error


def _spread(seconds: float) -> float:
    """Workers that were refused together must not return together."""
    return seconds * random.uniform(1, 1.25)


def _retry_after(response: http.client.HTTPResponse) -> float:
    given = response.getheader("Retry-After", "")
    return min(max(int(given), 0.1), LONGEST_PAUSE) if given.isdecimal() else 1


def _advice(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return "Set COFFERDAM_CA_FILE to the certificate of the authority that signed the server's."
    if isinstance(error, TimeoutError):
        return "If it is still grading, give the client a longer timeout."
    return "Is `cofferdam reward serve` running there?"


def _reason(response: http.client.HTTPResponse, content: bytes) -> str:
    if 300 <= response.status < 400:
        return "a redirect, which is never followed. Give the server's own address."
    try:
        return str(json.loads(content)["error"]["message"])
    except (ValueError, KeyError, TypeError):
        return response.reason
