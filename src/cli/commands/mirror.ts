import { X509Certificate } from "node:crypto";
import { Argument, type Command } from "commander";
import { Fault } from "../../base/errors.js";
import { textAt } from "../../eval/files.js";
import {
  type Mirror,
  type Mirrors,
  REGISTRY_KINDS,
  type RegistryKind,
  readMirrors,
  writeMirrors,
} from "../../net/site-mirrors.js";
import type { Context, RunCommand } from "../command.js";

interface MirrorOptions {
  user?: string;
  secretFile?: string;
  ca?: string;
}

function addressOf(given: string): string {
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol))
    throw new Fault("usage", "A mirror's address starts with https:// or http://.");
  if (url.username || url.password)
    throw new Fault("usage", "Give the login with --user and --secret-file, and not in the address.");
  return url.href.replace(/\/+$/, "");
}

function authorityIn(path: string): string {
  const pem = textAt(path);
  try {
    new X509Certificate(pem);
  } catch {
    throw new Fault("usage", `${path} holds no certificate in PEM.`);
  }
  return pem;
}

function mirrorOf(urls: string[], { user, secretFile, ca }: MirrorOptions, env: NodeJS.ProcessEnv): Mirror {
  const secret = secretFile ? textAt(secretFile).trim() : env.COFFERDAM_MIRROR_SECRET;
  if (user && !secret)
    throw new Fault("usage", "Give the user's password in --secret-file, or in COFFERDAM_MIRROR_SECRET.");
  return { urls: urls.map(addressOf), user, secret: secret || undefined, ca: ca && authorityIn(ca) };
}

function show({ terminal }: Context, all: Mirrors): number {
  const mirrors = Object.entries(all).map(([kind, { urls, user, secret, ca }]) => ({
    kind,
    urls,
    user,
    hasLogin: !!secret,
    hasCa: !!ca,
  }));
  const lines = mirrors.map(({ kind, urls, hasLogin, hasCa }) =>
    [
      `${kind.padEnd(6)}  ${urls.join(" ")}`,
      ...(hasLogin ? ["with a login"] : []),
      ...(hasCa ? ["with its own CA"] : []),
    ].join(", "),
  );
  terminal.result({ mirrors }, lines.length > 0 ? lines : ["No mirror is named."]);
  return 0;
}

async function change(context: Context, kind: RegistryKind, mirror: Mirror | undefined): Promise<number> {
  const { home, store, actor } = context.app;
  const { [kind]: earlier, ...others } = readMirrors(home);
  if (!mirror && !earlier) throw new Fault("not_found", `No ${kind} mirror is named.`);
  const mirrors = mirror ? { ...others, [kind]: mirror } : others;
  store.audit.record(actor, mirror ? "mirror.set" : "mirror.remove", kind, { urls: mirror?.urls, user: mirror?.user });
  await writeMirrors(home, mirrors);
  return show(context, mirrors);
}

export function addMirror(program: Command, run: RunCommand): void {
  const group = program.command("mirror").description("the site's own registries, such as Nexus or Artifactory");
  const kindArgument = (): Argument => new Argument("<kind>").choices(REGISTRY_KINDS);
  group
    .command("set")
    .description("fetch one kind of package from a mirror, so that it needs no request or bundle")
    .addArgument(kindArgument())
    .argument("<url...>", "as you would give it to the package manager; several are tried in order")
    .option("--user <name>")
    .option("--secret-file <file>", "holds the password or, with no user, a token (default: COFFERDAM_MIRROR_SECRET)")
    .option("--ca <pem>", "the authority that signed its certificate")
    .action((kind: RegistryKind, urls: string[], options: MirrorOptions) =>
      run((context) => change(context, kind, mirrorOf(urls, options, context.app.env))),
    );
  group
    .command("list")
    .description("list them")
    .action(() => run(async (context) => show(context, readMirrors(context.app.home))));
  group
    .command("remove")
    .description("stop using one")
    .addArgument(kindArgument())
    .action((kind: RegistryKind) => run((context) => change(context, kind, undefined)));
}
