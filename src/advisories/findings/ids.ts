const YEAR = "(?:19|20)\\d\\d";
const FORMS = [
  `CVE-${YEAR}-\\d{4,19}`,
  "GHSA(?:-[a-z\\d]{4}){3}",
  `(?:PYSEC|GO|RUSTSEC|OSV|MAL|GSD|HSEC|RSEC|PSF|BDSA|ALAS2?|ALAS2023|ELSA|EUVD)-${YEAR}-\\d{1,9}`,
  `(?:RH[SBE]A|ALSA|RLSA|(?:open)?SUSE-SU)-${YEAR}[:-]\\d{3,6}(?:-\\d{1,2})?`,
  "(?:DSA|DLA|USN)-\\d{3,5}(?:-\\d{1,2})?",
  "SNYK(?:-[a-z\\d]{1,80}){1,3}-\\d{4,9}",
].join("|");
const PREFIXED = `(?:(?:DEBIAN|UBUNTU|ALPINE)-(?=CVE))?(?:${FORMS})`;
const WHOLE = new RegExp(`^${PREFIXED}$`, "i");
/** An id, or else what seems meant as one. */
const CANDIDATE = new RegExp(
  `(?<![a-z\\d])(?:(${PREFIXED})(?![a-z\\d])|(?:CVE|CEV|VCE|PYSEC|RUSTSEC|RHSA)[-_ :]{0,3}\\d{2}(?:[\\w:-]| (?=\\d)){0,24}|GHSA[-_][\\w-]{1,24}|(?:GO|OSV)-${YEAR}[\\w-]{0,24})`,
  "gi",
);

/** Undoes what word processors and mail clients do to an id. */
const plain = (text: string): string =>
  text.replace(/[\u00ad\u200b-\u200d\u2060\ufeff]/g, "").replace(/[\u2010-\u2015\u2212\ufe58\ufe63\uff0d]/g, "-");

export const isId = (text: string): boolean => WHOLE.test(text);

/** The spelling that an id's own database uses. An id of an unknown kind stays as it is. */
export function normalId(id: string): string {
  const upper = plain(id).toUpperCase();
  if (!WHOLE.test(upper)) return id;
  if (upper.startsWith("GHSA")) return `GHSA${upper.slice(4).toLowerCase()}`;
  return upper.replace(/^((?:RH[SBE]A|ALSA|RLSA|(?:OPEN)?SUSE-SU)-\d{4})-/, "$1:").replace(/^OPEN/, "open");
}

export function idsIn(text: string): { ids: string[]; mistyped: string[] } {
  const ids = new Set<string>();
  const mistyped = new Set<string>();
  for (const [whole, id] of plain(text).matchAll(CANDIDATE)) {
    if (id) ids.add(normalId(id));
    else mistyped.add(whole);
  }
  return { ids: [...ids], mistyped: [...mistyped] };
}

const mistypedReason = (text: string): string => `${text} looks like a mistyped id. Correct it and try again.`;

/** Such as LOCAL-1 and NSWG-ECO-516. A ticket or a standard may be named alike. */
const OTHER_ID = /^[a-z][a-z\d]{1,19}(-[a-z\d]{1,40}){0,4}-\d{1,12}$/i;
const MAYBE_ID = /^([A-Z][A-Z\d]{1,19}|cisco-sa)-(?=[\w-]{0,80}\d)[\w-]{1,80}$/;
const NO_ADVISORY = /^(CWE|CAPEC|SHA|UTF|ISO|RFC|AES|RSA|PCI|FIPS|NIST|[\da-f]{8})-/i;
const LIST_MARK = /^(|[-+•]|\d{1,4})$/;

export interface FoundIds {
  ids: string[];
  /** Why each word that may have been meant as an id was not taken. */
  doubts: string[];
}

/** The ids on one line or in one cell. One of an unknown kind counts where the line holds only ids, or `isKnown` says so. */
export function idsOnLine(line: string, isKnown: (word: string) => boolean = () => false): FoundIds {
  const { ids, mistyped } = idsIn(line);
  const words = plain(line)
    .split(/[\s,;|"'`*()[\]<>]+/)
    .map((word) => word.replace(/[.:!?]{1,3}$/, ""))
    .filter((word) => !LIST_MARK.test(word) && word.search(CANDIDATE) < 0);
  const looksLikeId = (word: string): boolean => OTHER_ID.test(word) && !NO_ADVISORY.test(word);
  const isList = words.every((word) => looksLikeId(word) || MAYBE_ID.test(word));
  const doubts = mistyped.map(mistypedReason);
  for (const word of words.filter((each) => each.includes("-") && !NO_ADVISORY.test(each))) {
    // In small letters, it is likelier a package or a host, such as log4j-2.
    if ((isList && MAYBE_ID.test(word)) || isKnown(word)) ids.push(word.toUpperCase());
    else if (MAYBE_ID.test(word) || (isList && looksLikeId(word)))
      doubts.push(`${word} may be an advisory's id. If it is, put it in capitals on a line by itself.`);
  }
  return { ids: [...new Set(ids)], doubts };
}

export interface AdvisoryIds {
  advisory: string;
  aliases: string[];
}

/** The flaws that one entry's ids stand for: each CVE, or else the first id, with the ids of other kinds as aliases. */
export function named(ids: string[]): AdvisoryIds[] {
  const all = [...new Set(ids.map(normalId))];
  const cves = all.filter((id) => id.startsWith("CVE-"));
  const others = all.filter((id) => !cves.includes(id));
  return (cves.length > 0 ? cves : others.slice(0, 1)).map((advisory) => ({ advisory, aliases: others }));
}
