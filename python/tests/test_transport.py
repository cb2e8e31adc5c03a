import ssl
import subprocess
from pathlib import Path

import pytest

from cofferdam import Answer, Client, CofferdamError
from support.scripted import HANG_UP, Response, scripted

PROMPT = Response({"prompt": []})


@pytest.fixture
def pauses(monkeypatch: pytest.MonkeyPatch) -> list[float]:
    taken: list[float] = []
    monkeypatch.setattr("time.sleep", taken.append)
    return taken


def test_it_waits_as_long_as_a_busy_server_asks(pauses: list[float]) -> None:
    with scripted(Response({}, 429, {"Retry-After": "7"}), Response({}, 503), HANG_UP, PROMPT) as server:
        assert Client(server.url, "t").prompt("a") == []
    assert len(pauses) == 3
    assert 7 <= pauses[0] < 9


@pytest.mark.parametrize(
    ("response", "requests", "message"),
    [
        (HANG_UP, 3, "No answer"),
        (Response({"error": {"message": "Full."}}, 429, {"Retry-After": "10"}), 4, "429: Full."),
        (Response("<html>", 500), 1, "500: Internal Server Error"),
        (Response("<html>"), 1, "does not answer as Cofferdam"),
        (Response({"results": []}), 1, "do not match"),
    ],
)
def test_it_gives_up(pauses: list[float], response: Response, requests: int, message: str) -> None:
    with scripted(response) as server, pytest.raises(CofferdamError, match=message):
        Client(server.url, "t", retries=2, patience=39).score([Answer("a", "b")])
    assert len(server.requests) == requests


def test_the_token_goes_to_no_proxy_and_after_no_redirect(monkeypatch: pytest.MonkeyPatch) -> None:
    with scripted(PROMPT) as other, scripted(Response({}, 307, {"Location": other.url})) as server:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(CofferdamError, match="redirect"):
            Client(server.url, "t").prompt("a")
    assert (len(server.requests), other.requests) == (1, [])


def test_a_certificate_needs_its_authority(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-384 -nodes -keyout key.pem -out ca.pem -days 1"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    with scripted(PROMPT, tls=tls) as server:
        with pytest.raises(CofferdamError, match="COFFERDAM_CA_FILE"):
            Client(server.url, "t").prompt("a")
        with pytest.raises(CofferdamError, match="Cannot read certificates"):
            Client(server.url, "t", ca_file=str(tmp_path / "missing.pem")).prompt("a")
        monkeypatch.setenv("COFFERDAM_CA_FILE", str(tmp_path / "ca.pem"))
        assert Client(server.url, "t").prompt("a") == []


@pytest.mark.parametrize(
    "url", [" ", "localhost:80", "file:///tmp", "http://localhost:port", "http://a:b@localhost", "http://localhost/é"]
)
def test_a_bad_address_is_refused_at_once(url: str) -> None:
    with pytest.raises(CofferdamError, match="COFFERDAM_REWARD_URL"):
        Client(url, "t")


@pytest.mark.parametrize("token", [" ", "two\nlines", "é"])
def test_a_bad_token_is_refused_at_once(token: str) -> None:
    with pytest.raises(CofferdamError, match="COFFERDAM_TOKEN"):
        Client("http://localhost", token)
