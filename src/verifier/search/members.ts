import type { Random } from "../derive/random.js";
import type { Member } from "./containers.js";

export const PATH_PIECES = ["..", "../", "../../", "/", "./", "a/", "a/../", "..\\", "\\", "/tmp/", "..a", "a..", "."];

const HARD_LINK = "1";
const LINK = "2";
const FOLDER = "5";
/** Also devices, pipes, extended headers, long names and sparse files. */
const TAR_TYPES = "0123567xgLKS";

/** A link, perhaps through another, and a file some way below it. Each target may look harmless by itself. */
function throughLinks(random: Random): Member[] {
  const link = (name: string, target = ""): Member => ({ name, content: "", type: LINK, target });
  const chain = [link("d/up", ".."), link("out", random.pick(["d/up/..", "d/up/../..", "d/up"]))];
  const single = [link("out", random.pick(["..", "../..", ".", "/tmp", "d"]))];
  const name = random.pick(["out", "out/file", "out/more/file"]) ?? "";
  return [...(random.below(2) ? chain : single), { name, content: "text" }];
}

/** An archive's members, with the one at `at` renamed, retyped, joined by others or removed. */
export function changeMembers(
  members: Member[],
  at: number,
  random: Random,
  changeName: (name: string) => string,
): Member[] {
  const member = members[at] as Member;
  if (members.length > 2 && random.below(2)) return members.slice(at, at + 2);
  const other = random.pick(members) ?? member;
  const plainName = random.pick(["a", "a/b.txt", "./a", member.name.replace(/\.\.[/\\]|^\//g, "")]) ?? "";
  const plain = { name: plainName, content: "text" };
  const choices: (() => Member[])[] = [
    () => [{ ...member, name: changeName(member.name) }],
    () => [{ ...member, name: changeName(member.name) }],
    () => [{ ...member, name: `${other.name.replace(/\/$/, "")}/${member.name}` }],
    () => [{ name: `${member.name}/`, type: FOLDER, content: "" }],
    () => [
      {
        name: member.name,
        type: random.pick([HARD_LINK, LINK]),
        target: changeName(member.target || other.name),
        content: "",
      },
    ],
    () => [{ ...member, type: random.pick([...TAR_TYPES]) }],
    () => [{ ...member, claimedSize: random.pick([0, 1, 2 ** 20, 2 ** 31 - 1, 2 ** 33 - 1]) }],
    () => [member, { ...other, name: changeName(other.name) }],
    () => [plain, member],
    () => [plain],
    () => throughLinks(random),
    () => [],
  ];
  return members.toSpliced(at, 1, ...(random.pick(choices)?.() ?? []));
}
