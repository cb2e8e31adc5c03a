import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from cofferdam import Answer, Client, CofferdamError, Episode, Message, Reply
from cofferdam.episode import fold_tools
from support.server import ODD, QUESTIONS, ROOT, SQL, XSS


def test_tasks_come_in_pages(client: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("cofferdam.client.PAGE", 2)
    assert [each["task"] for each in client.tasks()] == list(QUESTIONS)
    assert ODD in client.prompt(ODD)[-1]["content"]


def test_a_reply_that_was_cut_short_has_no_reward(client: Client) -> None:
    items: list[Reply | Answer] = [
        Reply(XSS, "So:\nCWE-79"),
        Reply(XSS, "CWE-89"),
        Reply(XSS, "CWE-79", "length"),
        Answer(SQL, "CWE-89"),
    ]
    outcomes = client.score(items)
    assert [(each.reward, each.masked) for each in outcomes] == [(1, False), (0, False), (None, True), (1, False)]
    assert outcomes[1].signals == {"score": 0, "answered": 1}


def test_more_items_than_one_request_takes_keep_their_order(client: Client) -> None:
    outcomes = client.score(Answer(XSS, f"CWE-{number}") for number in range(1100))
    assert [each.reward for each in outcomes] == [number == 79 for number in range(1100)]
    assert client.score([]) == []


def test_long_replies_are_sent_in_several_requests(client: Client) -> None:
    assert [each.reward for each in client.score([Reply(XSS, "日" * 11_000 + " CWE-79")] * 256)] == [1] * 256
    with pytest.raises(CofferdamError, match="bytes as JSON"):
        client.score([Reply(XSS, "a" * 2**24)])


def test_a_repeated_step_changes_nothing(client: Client) -> None:
    state = client.reset(XSS)
    ended = client.step(state, "CWE-79")
    assert ended.outcome and ended.outcome.reward == 1
    assert client.step(state, "CWE-79") == ended
    client.close(state)
    client.close(state)


def test_an_episode_asks_what_the_prompt_does(client: Client) -> None:
    with Episode(pickle.loads(pickle.dumps(client)), SQL) as episode:
        assert episode.messages == client.prompt(SQL)
        episode.step("CWE-79")
        assert (episode.done, episode.reward) == (True, 0)


def test_a_refusal_gives_the_servers_reason(client: Client) -> None:
    with pytest.raises(CofferdamError, match=r"404: .*missing") as unknown:
        client.score([Answer("missing", "CWE-1")])
    with pytest.raises(CofferdamError) as refused:
        Client(token="not-a-token").prompt(XSS)
    assert (unknown.value.status, refused.value.status) == (404, 401)
    assert "not-a-token" not in str(refused.value)


def test_the_command_writes_every_task(client: Client, tmp_path: Path) -> None:
    out = tmp_path / "tasks.jsonl"
    subprocess.run([sys.executable, "-S", "-m", "cofferdam", out], cwd=ROOT / "python", check=True)
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert {row["task"]: row["prompt"] for row in rows} == {task: client.prompt(task) for task in QUESTIONS}


@pytest.mark.parametrize("first", ["system", "user"])
def test_tools_are_written_as_cofferdam_writes_them(first: str) -> None:
    messages = [Message(role=first, content="Fix it."), Message(role="tool", content="ok")]
    tool = {"name": "view", "description": "Shows a file…", "parameters": {"type": "object", "required": ["path"]}}
    script = f"""import {{ foldTools }} from "./dist/model/chat/tool-text.js";
        console.log(JSON.stringify(foldTools({json.dumps(messages)}, [{json.dumps(tool)}])));"""
    theirs = subprocess.check_output(["node", "--input-type=module", "-e", script], cwd=ROOT)
    assert fold_tools(messages, [{"type": "function", "function": tool}]) == json.loads(theirs)
