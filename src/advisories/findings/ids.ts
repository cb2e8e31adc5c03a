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
  const [ids, mistyped] = [new Set<string>(), new Set<string>()];
  for (const [whole, id] of plain(text).matchAll(CANDIDATE)) {
    if (id) ids.add(normalId(id));
    else mistyped.add(whole);
  }
  return { ids: [...ids], mistyped: [...mistyped] };
}

export const mistypedReason = (text: string): string =>
  `${text} looks like a mistyped id. Correct it and import it again.`;
