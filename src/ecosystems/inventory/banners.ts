import type { FileEntry } from "../../base/file-entry.js";
import { sniffText } from "../../base/text.js";
import { sliceOf, type Tree } from "../../base/tree.js";
import type { Component } from "../component.js";
import { folderOf, linesOf, type NameAndVersion } from "./format.js";

/** From a banner's title to the package's name, where hyphens and lower case are not enough. */
const PACKAGES = new Map(
  Object.entries({
    angularjs: "angular",
    "backbone.js": "backbone",
    "jquery-javascript-library": "jquery",
    "jquery-validation-plugin": "jquery-validation",
    "knockout-javascript-library": "knockout",
    "moment.js": "moment",
    "mustache.js": "mustache",
    "underscore.js": "underscore",
    "vue.js": "vue",
  }),
);

const TITLE =
  /^(?:@license |@preserve )?(@?[a-z][\w./-]*(?: [a-z][\w.-]*){0,2}?)(?: -|,)? (v|version:? )?(\d+\.\d+\.\d+(?:-(?:alpha|beta|rc|pre)[\w.]*)?)(?![\w.])/i;
const NO_TITLE =
  /^(@?version|@since|since|copyright|generated|licen[sc]e|based|requires?|from|see|for|as|in)\b|\b(by|of|in|to|with|on)$/i;

function bannerOf(entry: FileEntry): NameAndVersion | undefined {
  const start = sniffText(sliceOf(entry, 0, 4096)).trimStart();
  const comment = /^(?:\/\*[\s\S]*?(?:\*\/|$)|(?:\/\/.*\s*)+)/.exec(start)?.[0] ?? "";
  const lines = linesOf(comment)
    .map((line) => line.replace(/^[/*!\s]+/, ""))
    .filter(Boolean)
    .slice(0, 4);
  // Lodash states its version in its code alone.
  if (lines.some((line) => /^Lodash (<https:\/\/)?lodash\.com/.test(line))) {
    return {
      name: "lodash",
      version:
        /(?:VERSION = '|\w=")(\d\.\d+\.\d+)['"]/.exec(sliceOf(entry, 0, 2 ** 20).toString("latin1"))?.[1] ?? null,
    };
  }
  const marked = /^\/[*/]!|@license|@preserve/.test(comment);
  for (const line of [...lines, lines.slice(0, 2).join(" ").replace(" : ", " ")]) {
    const [, title, prefix, version] = TITLE.exec(line) ?? [];
    if (!title || !version || NO_TITLE.test(title)) continue;
    const name = title.toLowerCase().replaceAll(" ", "-");
    if (marked || prefix === "v" || PACKAGES.has(name)) return { name: PACKAGES.get(name) ?? name, version };
  }
  return undefined;
}

/** JavaScript libraries that were copied in as single files. */
export function bannered(tree: Tree): Component[] {
  return [...tree].flatMap(([file, entry]): Component[] => {
    if (entry.kind !== "file" || !/\.[cm]?js$/.test(file) || /(^|\/)node_modules\//.test(file)) return [];
    const found = bannerOf(entry);
    return found ? [{ ecosystem: "npm", ...found, kind: "vendored", file, folder: folderOf(file) }] : [];
  });
}
