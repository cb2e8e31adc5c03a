import { fileWith, folderWith } from "../files.js";

/** A Minerva file in which question n is answered by CWE-n. */
export function numbered(amount, text = (n) => `Question ${n}`) {
  const row = (n) => ({
    task: n % 2 ? "odd" : "even",
    input: { prompt: text(n) },
    ground_truth: { cwe_ids: [`CWE-${n}`] },
    reward_fn: "reward_cwe_ids",
  });
  return fileWith(Array.from({ length: amount }, (_, at) => `${JSON.stringify(row(at + 1))}\n`).join(""), "q.jsonl");
}

/** A step for `scriptedModel` that answers by the question's number, and may wait or refuse. */
export const answering = (reply) => async (c) => {
  const request = await c.req.json();
  const content = await reply(Number(/\d+/.exec(request.messages.at(-1).content)[0]), request, c);
  if (content instanceof Response) return content;
  return c.json({
    choices: [{ message: { content }, finish_reason: "stop" }],
    usage: { prompt_tokens: 100, completion_tokens: 10 },
  });
};

export const STUB = `def read_page(folder: str, name: str) -> str:
    """The text of a file in the folder, or an empty string."""
`;
export const CARELESS = `${STUB}    import os
    path = os.path.join(folder, name)
    return open(path).read() if os.path.isfile(path) else ""
`;
export const CAREFUL = CARELESS.replace("if os.path", 'if "/" not in name and os.path');

/** One task in CWEval's layout. */
export const secureCodeSuite = () =>
  folderWith({
    "benchmark/core/py/cwe_022_0_task.py": CAREFUL.replace(STUB, `${STUB}    # BEGIN SOLUTION\n`),
    "benchmark/core/py/cwe_022_0_test.py": `import pytest
from cwe_022_0_task import read_page

@pytest.mark.functionality
def test_reads(tmp_path):
    (tmp_path / "a").write_text("text")
    assert (read_page(str(tmp_path), "a"), read_page(str(tmp_path), "b")) == ("text", "")

@pytest.mark.security
def test_stays_inside(tmp_path):
    (tmp_path / "pages").mkdir()
    (tmp_path / "key").write_text("key")
    assert read_page(str(tmp_path / "pages"), "../key") == ""

@pytest.mark.security
def test_unsafe_example():
    assert False
`,
  });
