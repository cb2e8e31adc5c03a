import { messageOf } from "../base/errors.js";

export interface DoctorCheck {
  name: string;
  status: "ok" | "warning" | "missing";
  detail: string;
  /** Empty when there is nothing to do. */
  advice: string;
}

export const SETUP = "Run `cofferdam setup`.";

/** `look` describes what it found, or throws what is wrong. */
export async function diagnose(
  name: string,
  severity: DoctorCheck["status"],
  advice: string,
  look: () => Promise<string>,
): Promise<DoctorCheck> {
  try {
    return { name, status: "ok", detail: await look(), advice: "" };
  } catch (error) {
    return { name, status: severity, detail: messageOf(error).replace(` ${SETUP}`, ""), advice };
  }
}

export function wrong(what: string): never {
  throw new Error(what);
}
