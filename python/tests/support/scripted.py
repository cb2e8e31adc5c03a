"""A server that plays a script, for what a real one does not do on demand or without containers."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from ssl import SSLContext
from threading import Thread


@dataclass(frozen=True)
class Response:
    body: object
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


HANG_UP = Response(None, 0)


@dataclass
class Script:
    url: str = ""
    requests: list[tuple[str, object]] = field(default_factory=list)


@contextmanager
def scripted(*responses: Response, tls: SSLContext | None = None) -> Iterator[Script]:
    """The last response repeats."""
    script = Script()

    class Handler(BaseHTTPRequestHandler):
        def answer(self) -> None:
            response = responses[min(len(script.requests), len(responses) - 1)]
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            script.requests.append((f"{self.command} {self.path}", json.loads(sent or "null")))
            if response is HANG_UP:
                return
            content = json.dumps(response.body).encode()
            self.send_response_only(response.status)
            for name, value in {"Content-Length": str(len(content)), **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_DELETE = answer

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        script.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield script
        finally:
            server.shutdown()


def state(turn: int, *messages: tuple[str, str], end: bool = False, reward: int | None = None) -> Response:
    outcome: object = {"task": "t", "reward": reward, "masked": reward is None, "stop": "", "detail": "", "signals": {}}
    return Response(
        {
            "episode": "e",
            "task": "t",
            "turn": turn,
            "done": end,
            "messages": [{"role": role, "content": content} for role, content in messages],
            "tools": [],
            "maxTokens": 50,
            "outcome": outcome if end else None,
        }
    )


TWO_TURNS = (state(0, ("user", "Fix it.")), state(1, ("user", "Again.")), state(2, end=True, reward=1))
