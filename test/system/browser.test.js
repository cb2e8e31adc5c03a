import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { unzipSync, zipSync } from "fflate";
import { asProof } from "../../dist/cases/work/flaw-test.js";
import { appliance, PASSWORD } from "../support/appliance.js";
import { inspect, launch, press, send } from "../support/browser.js";
import { caseStoreAt } from "../support/case-store.js";
import { cofferdam, until } from "../support/cli.js";
import { epss, kev, zipOf } from "../support/feeds.js";
import { fileWith, folderWith } from "../support/files.js";
import { wheel } from "../support/packages.js";
import {
  advisory,
  depending,
  FLAWED,
  freshHome,
  GUARD,
  guarding,
  library,
  release,
  STEP,
  WITH_TASK,
  WITHOUT_TASK,
} from "../support/project.js";
import { block, scriptedModel } from "../support/scripted-model.js";

const HOSTILE = '</pre><img src="x" onerror="alert(1)"><script>alert(2)</script>';
const PAGES = {
  Cases: "No cases yet",
  Questions: "No questions",
  Proofs: "No proofs",
  Findings: "No findings yet",
  Advisories: "No advisories yet",
  Sources: "No sources yet",
  "Packages and fixes": "There are none yet",
  Tasks: "cjson-cve-2023-50472",
  "Models and GPUs": "This machine",
  "Benchmark runs": "No run yet",
  Users: "Last signed in",
  "Audit log": "session.begin",
  Settings: "Retention in days",
  "Your account": "SHA-256",
};

const shows = (page, text) => page.getByText(text).locator("visible=true").first().waitFor();
const open = (page, title) => page.getByRole("navigation").getByRole("link", { name: title, exact: true }).click();
const slug = (title) => title.toLowerCase().replaceAll(" ", "-");

async function welcome(page, link, name) {
  await page.goto(link);
  if (name) await page.getByLabel("Name").fill(name);
  for (const label of ["New password", "The same again"]) await page.getByLabel(label).fill(PASSWORD);
  await page.getByRole("checkbox").check();
  if (name) await inspect(page, "welcome");
  await press(page, "Save and sign in");
  await page.getByRole("heading", { name: "Cases", exact: true }).waitFor();
}

async function bundleOfOneWheel() {
  const { filename, archive } = await wheel("other", "1.0");
  const folder = folderWith({ [filename]: archive, "wheels.yaml": `application: false\npackages: [${filename}]\n` });
  const out = join(folder, "wheels");
  const { privateKey, publicKey } = (await cofferdam(["bundle", "keygen", "--out", folder])).json;
  await cofferdam(["bundle", "build", `${out}.yaml`, "--key", privateKey, "--out", out]);
  const files = readdirSync(out).map((name) => [`wheels/${name}`, readFileSync(join(out, name))]);
  return {
    Bundle: { name: "wheels.zip", buffer: Buffer.from(zipSync(Object.fromEntries(files))) },
    "Public key": { name: "key.pub", buffer: readFileSync(publicKey) },
  };
}

test("from the first link to approved evidence, in Chromium", async (t) => {
  const gate = new EventTarget();
  const comment = `    // ${HOSTILE} \u202e\n`;
  const { url, requests } = await scriptedModel(t, [
    (c) => once(gate, "open").then(() => c.text("busy", 429)),
    `${HOSTILE}\n${block(STEP, comment + GUARD + STEP)}`,
  ]);
  const home = freshHome();
  const server = await appliance(t, ["--endpoint", url], { COFFERDAM_HOME: home });
  const { person, troubles, close } = await launch(server.url);
  t.after(close);
  const admin = await person();
  const ana = await person();
  const ben = await person();

  await t.test("the link makes one administrator, once, and every empty page says what to do", async () => {
    await welcome(admin, server.announced.link, "root");
    await ana.goto(server.announced.link);
    await shows(ana, "This link has been used");
    for (const [title, text] of Object.entries(PAGES)) {
      await open(admin, title);
      await shows(admin, text);
      await inspect(admin, `${slug(title)}-empty`);
    }
  });

  await t.test("the administrator sets a banner and invites two people", async () => {
    await open(admin, "Settings");
    await admin.getByLabel("Classification banner").fill("UNCLASSIFIED");
    await press(admin, "Save");
    await admin.getByRole("complementary", { name: "Classification", exact: true }).waitFor();
    await open(admin, "Users");
    for (const [name, page] of Object.entries({ ana, ben })) {
      await send(admin, "Add a user", { Name: name, Role: { option: "approver" } });
      await shows(admin, `Give this link to ${name}`);
      await welcome(page, await admin.locator(".notice code").textContent());
    }
    await inspect(admin, "users");
  });

  await t.test("signing in and opening a form need only the keyboard", async () => {
    await press(ana, "Sign out");
    await ana.getByLabel("Name").focus();
    await inspect(ana, "sign-in");
    await ana.keyboard.type("ana");
    await ana.keyboard.press("Tab");
    await ana.keyboard.type(PASSWORD);
    for (const key of ["Tab", "Space", "Enter"]) await ana.keyboard.press(key);
    await shows(ana, "No cases yet");
    await ana.waitForFunction(() => document.activeElement.tagName === "MAIN");
    for (const key of ["Tab", "Enter"]) await ana.keyboard.press(key);
    await shows(ana, "A case needs a source");
    await ana.keyboard.press("Escape");
    await ana.getByRole("dialog").waitFor({ state: "detached" });
    assert.equal(await ana.evaluate(() => document.activeElement.textContent), "Submit cases");
  });

  await t.test("an analyst brings in feeds and sources, and submits a scan's findings", async () => {
    const hostile = advisory(WITH_TASK, {
      summary: `Pollution in dotted ${HOSTILE}`,
      details: HOSTILE,
      references: [{ type: "FIX", url: "javascript:alert(3)" }],
    });
    const feeds = {
      "a.json": hostile,
      "b.json": advisory(WITHOUT_TASK),
      "kev.json": kev("2024-05-01", WITH_TASK),
      "epss.csv": epss("2024-05-01", { [WITH_TASK]: 0.42 }),
    };
    await open(ana, "Advisories");
    await send(ana, "Import advisories", { Feeds: { name: "feeds.zip", buffer: zipOf(feeds) } });
    await shows(ana, HOSTILE);
    await inspect(ana, "advisories");
    await ana.getByRole("link", { name: WITH_TASK }).click();
    await shows(ana, "The fix: javascript:alert(3)");
    await inspect(ana, "advisory");

    for (const [name, files] of Object.entries({ dotted: library(), shop: depending() })) {
      await open(ana, "Sources");
      await send(ana, "Upload a source", { "Archive or git bundle": { name: `${name}.zip`, buffer: zipOf(files) } });
      await shows(ana, "How it is built and tested");
    }
    await inspect(ana, "source");
    await press(ana, "Scan for advisories");
    await ana.getByLabel(`Pick ${WITHOUT_TASK}`).check();
    await inspect(ana, "report");
    await send(ana, "Submit the 1 picked", {}, async () => {
      await ana.getByRole("dialog").getByLabel("Source").waitFor();
      await inspect(ana, "submit");
    });
    await shows(ana, "The package store lacks dotted 1.0.0");
    await inspect(ana, "case-blocked");
    await send(ana, "Add packages", {
      "Release archives": { name: "dotted-1.0.0.tgz", buffer: (await release("1.0.0", FLAWED)).archive },
    });
    await shows(ana, "Added 1 package");

    const saved = ana.waitForEvent("download");
    await send(ana, "Export a request", {}, () => inspect(ana, "request"));
    assert.match(readFileSync(await (await saved).path(), "utf8"), /role: locked, name: dotted, version: 1\.0\.0/);
    await send(ana, "Load a bundle", await bundleOfOneWheel(), () => inspect(ana, "bundle"));
    await shows(ana, "with 1 new package file");
  });

  await t.test("a case is followed live, retried with a hint, and what the model wrote stays text", async () => {
    await open(ana, "Cases");
    await send(ana, "Submit cases", { Advisories: WITH_TASK.toLowerCase(), Source: { option: "dotted" } });
    await shows(ana, "Route backport: Applied");
    await send(ana, "Retry", { "Hint for the model": `Mind the loop. ${HOSTILE}`, Route: { option: "model" } });
    // The model has not answered yet, so this is the page following a case that still runs.
    await shows(ana, "The model's attempt 1");
    await ana.getByRole("heading", { name: "Running" }).waitFor();
    await inspect(ana, "case-running");
    await until(() => requests.length > 0);
    gate.dispatchEvent(new Event("open"));
    await ana.getByRole("heading", { name: "Verified, grade A" }).waitFor();
    await ana.getByText("Its answer").click();
    assert.ok((await ana.locator(".timeline pre:visible").textContent()).startsWith(HOSTILE));
    assert.equal(await ana.locator(".diff .added .text").first().textContent(), `+    // ${HOSTILE} U+202E`);
    assert.match(await ana.getByRole("row", { name: /^Reproducer/ }).textContent(), /Passed.*failed: polluted.*cured/s);
    assert.equal(await ana.locator("main img, main script").count(), 0);
  });

  await t.test("an edited patch is verified again", async () => {
    const good = await (await server.send("/api/cases/2/patch")).text();
    await send(ana, "Edit the patch", { Patch: guarding("    // no fix\n") });
    await shows(ana, "The patch that was refused");
    await inspect(ana, "case-refused");
    await send(ana, "Edit the patch", { Patch: good });
    await ana.getByRole("heading", { name: "Verified, grade A" }).waitFor();
  });

  await t.test("a second person approves, and the evidence checks on another machine", async () => {
    await shows(ana, "a second person must decide it");
    assert.equal(await ana.getByRole("button", { name: "Approve" }).count(), 0);
    await ben.getByRole("link", { name: WITH_TASK }).click();
    await ben.getByRole("button", { name: "Approve" }).waitFor();
    await inspect(ben, "case-review");
    await send(ben, "Approve", { Comment: `=1+1 ${HOSTILE}` });
    await shows(ana, "Approved by ben");

    const [download] = await Promise.all([
      ana.waitForEvent("download"),
      ana.getByRole("link", { name: "Download evidence" }).click(),
    ]);
    const path = join(folderWith(), download.suggestedFilename());
    await download.saveAs(path);
    const key = fileWith((await server.call("/evidence-key")).publicKey, "key.pem");
    const { status, json } = await cofferdam(
      ["evidence", "verify", path, "--trust", key, "--source", folderWith(library())],
      { COFFERDAM_HOME: folderWith(), DOCKER_HOST: "" },
    );
    const { result, case: about } = json.predicate;
    assert.deepEqual(
      [status, json.valid, result.verdict, result.grade, about.decision.by],
      [0, true, "verified", "A", "ben"],
    );
    assert.match(result.proofs[0].image, /[0-9a-f]{64}$/);

    const report = join(folderWith(), "report.html");
    writeFileSync(report, unzipSync(readFileSync(path))["report.html"]);
    await ben.goto(pathToFileURL(report).href);
    assert.deepEqual(troubles.splice(0), [`request to ${pathToFileURL(report)}`]);
    assert.deepEqual([await ben.locator("img, script").count(), await ben.getByText(HOSTILE).count()], [0, 3]);
    await inspect(ben, "evidence-report");
  });

  await t.test("the full pages pass axe, on a phone too, and filters narrow the list", async () => {
    const full = {
      Findings: "Scan of shop",
      Sources: "shop.zip",
      "Packages and fixes": "dotted 1.0.0",
      "Audit log": "case.approve",
      Cases: WITHOUT_TASK,
    };
    for (const [title, text] of Object.entries(full)) {
      await open(admin, title);
      await shows(admin, text);
      await inspect(admin, slug(title));
    }
    await admin.getByLabel("Known exploited").check();
    await admin.getByRole("link", { name: WITHOUT_TASK }).waitFor({ state: "detached" });
    await admin.setViewportSize({ width: 380, height: 800 });
    await inspect(admin, "cases-phone");
    await admin.getByRole("link", { name: WITH_TASK }).click();
    await shows(admin, "Approved by ben");
    await inspect(admin, "case-phone");
  });

  await t.test("an approver reads a test as text, and confirms it as a proof", async () => {
    const { proofs } = caseStoreAt(home);
    const found = asProof({ kind: { name: "flaw.js" }, code: HOSTILE, before: "AssertionError" }, "shop");
    proofs.keep("CVE-2099-5000", "", [found], "ana");
    await ben.goto(server.url);
    await open(ben, "Proofs");
    await shows(ben, HOSTILE);
    await inspect(ben, "proofs");
    await send(ben, "Confirm");
    await shows(ben, "Confirmed");
    assert.equal(proofs.list(["CVE-2099-5000"])[0].decision.by, "ben");
  });

  assert.deepEqual(troubles, []);
  assert.match(
    (await fetch(server.url)).headers.get("content-security-policy"),
    /^default-src 'none'; script-src 'self'; style-src 'self';/,
  );
});
