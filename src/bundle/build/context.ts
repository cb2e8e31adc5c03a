import { join } from "node:path";
import { createFolderOnce } from "../../base/files.js";
import type { StoredPackages } from "../../ecosystems/component.js";
import type { DownloadContext } from "../../model/storage/pull.js";
import type { Sandboxes } from "../../sandbox/sandbox.js";
import type { SetupContext } from "../../setup/setup.js";
import type { BundleContents } from "./bundle-contents.js";

/** What gathering a bundle's contents works with. */
export interface BuildContext extends SetupContext, DownloadContext {
  contents: BundleContents;
  /** Nothing may be fetched. */
  offline: boolean;
  packages: StoredPackages;
  withSandboxes<T>(subject: string, work: (sandboxes: Sandboxes) => Promise<T>): Promise<T>;
  confirm(question: string): Promise<boolean>;
}

export const cacheOf = ({ home }: BuildContext, name: string): string => join(home, "bundle-cache", name);

/** A folder that is made once in each home, and is either whole or absent. */
export function cached(
  buildContext: BuildContext,
  name: string,
  make: (folder: string) => Promise<unknown>,
): Promise<string> {
  return createFolderOnce(cacheOf(buildContext, name), make, buildContext.signal);
}
