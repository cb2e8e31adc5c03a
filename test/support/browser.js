import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { findProgram } from "../../dist/base/programs.js";

const WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"];

/** Chromium, able to resolve no name. `troubles` gathers each request to another origin, script error, policy violation and dialog. */
export async function launch(origin) {
  const executablePath = findProgram("chromium") ?? findProgram("chromium-browser");
  assert.ok(executablePath, "Chromium is missing. `npm test` installs it.");
  const browser = await chromium.launch({
    executablePath,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  const troubles = [];
  /** A page with cookies of its own. */
  async function person() {
    const context = await browser.newContext({
      baseURL: origin,
      viewport: { width: 1360, height: 860 },
      reducedMotion: "reduce",
    });
    context.setDefaultTimeout(90_000);
    context.on(
      "request",
      (request) =>
        request
          .url()
          .replace(/^blob:/, "")
          .startsWith(`${origin}/`) || troubles.push(`request to ${request.url()}`),
    );
    context.on("weberror", (error) => troubles.push(error.error().stack));
    context.on("dialog", (dialog) => troubles.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    context.on(
      "console",
      (message) =>
        message.type() !== "error" || /status of 4\d\d/.test(message.text()) || troubles.push(message.text()),
    );
    return context.newPage();
  }
  return { person, troubles, close: () => browser.close() };
}

/** Checks the page with axe, in light and in dark. With SCREENSHOTS set to a folder, it is also saved there. */
export async function inspect(page, name) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const runOnly = colorScheme === "light" ? WCAG : { type: "rule", values: ["color-contrast", "link-in-text-block"] };
    const { violations } = await page.evaluate((options) => window.axe.run(options), {
      runOnly,
      preload: false,
      resultTypes: ["violations"],
    });
    assert.deepEqual(
      violations.map(({ id, nodes }) => `${name}, ${colorScheme}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
      [],
    );
    if (!process.env.SCREENSHOTS) continue;
    mkdirSync(process.env.SCREENSHOTS, { recursive: true });
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`), fullPage: true });
  }
  assert.ok(
    await page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth),
    `${name} is wider than the window`,
  );
}

export const press = (page, name) => page.getByRole("button", { name, exact: true }).last().click();

/** Opens the form behind a button, fills in its fields by their labels, and sends it. A file is `{ name, buffer }`. */
export async function send(page, button, fields = {}, beforeSending = undefined) {
  await press(page, button);
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) {
    const field = dialog.getByLabel(label, { exact: true });
    if (value.buffer) await field.setInputFiles({ mimeType: "application/octet-stream", ...value });
    else if (value.option) await field.selectOption(value.option);
    else await field.fill(value);
  }
  await beforeSending?.();
  await dialog.locator("button[type=submit]").click();
  await dialog.waitFor({ state: "detached" });
}
