// Only public forges are named in a request or cloned, whatever an advisory or a package links to.

const OWNER_AND_NAME =
  /^(?:github\.com|gitlab\.com|bitbucket\.org|codeberg\.org|gitlab\.(?:gnome|freedesktop)\.org)\/\w[\w.-]*\/\w[\w.-]*/;
const GITILES = /^[a-z]+\.googlesource\.com(?:\/\w[\w.-]*)+/;
const NO_REPOSITORY = /^github\.com\/(advisories|sponsors|users|orgs)\//;

/** The address of the repository that a link leads into, without `.git`. */
export function repositoryOf(link: string): string | undefined {
  const plain = link.replace(/^(scm:)?(git[+:])?(\w*:?\/\/)?(git@|www\.)?/, "").replace(/^([\w.]+):(?!\d)/, "$1/");
  const found = OWNER_AND_NAME.exec(plain)?.[0] ?? GITILES.exec(plain)?.[0];
  return found && !NO_REPOSITORY.test(plain) ? `https://${found.replace(/\.git$|\.+$/, "")}` : undefined;
}

/** The repositories that a package's own description links to. */
export function repositoriesIn(text: string): string[] {
  const apache = [...text.matchAll(/apache\.org\/repos\/asf(?:\/|\?p=)([\w-]+)/g)];
  const links = text.match(/(?:github|gitlab|bitbucket|codeberg|\w+\.googlesource)\.[\w.]+[/:][\w./-]+/g) ?? [];
  return [
    ...apache.map(([, name]) => `https://github.com/apache/${name}`),
    ...links.flatMap((link) => repositoryOf(link) ?? []),
  ];
}

export function repositoryOfModule(module: string): string | undefined {
  const [, extension] = /^golang\.org\/x\/(\w+)/.exec(module) ?? [];
  if (extension) return `https://go.googlesource.com/${extension}`;
  if (module === "google.golang.org/protobuf") return "https://go.googlesource.com/protobuf";
  if (module === "google.golang.org/grpc") return "https://github.com/grpc/grpc-go";
  const [, owner, name] = /^gopkg\.in\/(?:([\w-]+)\/)?([\w-]+)\.v\d/.exec(module) ?? [];
  return name ? `https://github.com/${owner ?? `go-${name}`}/${name}` : repositoryOf(module);
}

export const commitIn = (link: string): string | undefined => /\/(?:commits?|\+)\/([\da-f]{7,40})\b/.exec(link)?.[1];

export const pullIn = (link: string): string | undefined => /\/(?:pull|merge_requests)\/(\d+)/.exec(link)?.[1];

/** The number of a change in the Go project's reviews, which its commit's message repeats. */
export const reviewIn = (link: string): string | undefined =>
  /^https:\/\/(?:(?:go\.dev|golang\.org)\/cl|go-review\.googlesource\.com\/c\/\w+\/\+)\/(\d+)\/?$/.exec(link)?.[1];

/** What a package's repository and tags are likely to be called. */
export const shortNameOf = (name: string): string =>
  name
    .replace(/\/v\d+$/, "")
    .replace(/.*[/:]/, "")
    .toLowerCase();
