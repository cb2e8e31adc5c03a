import { z } from "zod";

/** One file of a release, as an index lists it. */
export const indexFileSchema = z.object({
  filename: z.string(),
  url: z.string(),
  sha256: z.string().optional(),
  python: z.string().optional(),
  size: z.number().optional(),
  time: z.string().optional(),
  yanked: z.boolean().optional(),
});
export type IndexFile = z.infer<typeof indexFileSchema>;

const pageSchema = z.object({
  files: z.array(
    z.object({
      filename: z.string(),
      url: z.string(),
      hashes: z.object({ sha256: z.string().optional() }),
      "requires-python": z.string().nullish(),
      size: z.number().optional(),
      "upload-time": z.string().optional(),
      yanked: z.union([z.boolean(), z.string()]).optional(),
    }),
  ),
});

const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&#61;": "=", "&#x3D;": "=" };

function fromLink(link: string, base: string): IndexFile[] {
  const attribute = (name: string): string | undefined =>
    new RegExp(`\\s${name}="([^"]*)"`).exec(link)?.[1]?.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity);
  const url = URL.parse(attribute("href") ?? "", base);
  if (!url) return [];
  const sha256 = /^#sha256=([\da-f]{64})$/.exec(url.hash)?.[1];
  url.hash = "";
  const filename = decodeURIComponent(url.pathname.replace(/.*\//, ""));
  const python = attribute("data-requires-python") || undefined;
  return [{ filename, url: url.href, sha256, python, yanked: /\sdata-yanked/.test(link) || undefined }];
}

/** A project's page in the JSON of PEP 691, or in the HTML of PEP 503, which is all that some mirrors have. */
export function readIndexPage(page: string, base: string): IndexFile[] {
  if (!page.trimStart().startsWith("{"))
    return (page.match(/<a\s(?:"[^"]*"|[^">])*>/gi) ?? []).flatMap((link) => fromLink(link, base));
  return pageSchema.parse(JSON.parse(page)).files.map((file) => ({
    filename: file.filename,
    url: new URL(file.url, base).href,
    sha256: file.hashes.sha256,
    python: file["requires-python"] || undefined,
    size: file.size,
    time: file["upload-time"],
    yanked: file.yanked ? true : undefined,
  }));
}
