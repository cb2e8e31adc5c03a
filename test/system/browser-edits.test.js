import assert from "node:assert/strict";
import { test } from "node:test";
import { appliance, PASSWORD } from "../support/appliance.js";
import { launch, press, send } from "../support/browser.js";
import { ANA, BEN, caseStoreAt, finish, upload } from "../support/case-store.js";
import { cofferdam, until } from "../support/cli.js";
import { folderWith } from "../support/files.js";
import { hollowModel } from "../support/gguf.js";
import { wheel } from "../support/packages.js";
import { GUARD, guarding, library } from "../support/project.js";

const shows = (page, text) => page.getByText(text).locator("visible=true").first().waitFor();

test("what people type and choose is neither lost nor sent elsewhere, in Chromium", async (t) => {
  const caseStore = caseStoreAt(folderWith());
  await caseStore.source("dotted", library());
  const server = await appliance(t, ["--workers", "0"], { COFFERDAM_HOME: caseStore.home });
  const { person, troubles, close } = await launch(server.url);
  t.after(close);
  const page = await person();
  await page.goto(server.announced.link);
  await page.getByLabel("Name").fill("root");
  for (const label of ["New password", "The same again"]) await page.getByLabel(label).fill(PASSWORD);
  await page.getByRole("checkbox").check();
  await press(page, "Save and sign in");
  await shows(page, "No cases yet");
  const dialog = page.getByRole("dialog");
  const signInAgain = () =>
    page.request.post("/api/session", { data: { name: "root", password: PASSWORD, consent: true } });

  await t.test("a page that was opened earlier sends only what was changed in it, and gets a new banner", async () => {
    await page.goto("/#/settings");
    await page.getByLabel("Notice at sign-in").fill("Be careful.");
    caseStore.store.settings.change(BEN, { classification: "SECRET", retentionDays: 90 });
    await page.getByRole("complementary", { name: "Classification", exact: true }).waitFor();
    await press(page, "Save");
    await shows(page, "Saved.");
    const { classification, retentionDays, consent } = caseStore.store.settings.read();
    assert.deepEqual([classification, retentionDays, consent], ["SECRET", 90, "Be careful."]);
    assert.equal(await page.getByLabel("Retention in days").inputValue(), "90");

    await server.call("/users", { body: { name: "sam", role: "viewer" } });
    await page.goto("/#/users");
    await shows(page, "sam");
    await server.call("/users/sam", { method: "PATCH", body: { disabled: true } });
    await send(page, "Edit", { Role: { option: "analyst" } });
    const { role, state } = (await server.call("/users")).users.at(-1);
    assert.deepEqual([role, state], ["analyst", "disabled"]);
  });

  await t.test("a password link moves no row", async () => {
    const button = page.getByRole("button", { name: "New password link" }).first();
    const place = await button.boundingBox();
    await button.click();
    await shows(page, "Give this link to root");
    assert.deepEqual(await button.boundingBox(), place);
  });

  await t.test("the search box keeps every letter at the pace of its own delay", async () => {
    caseStore.cases.submit(ANA, ["CVE-2099-0001"], "dotted");
    await page.goto("/#/cases");
    const box = page.getByLabel("Search");
    await box.pressSequentially("prototype pollution", { delay: 200 });
    await page.waitForURL(/q=prototype\+pollution$/);
    assert.equal(await box.inputValue(), "prototype pollution");
  });

  await t.test("failed cases are retried together", async () => {
    finish(caseStore, 1, { state: "failed", verdict: null, grade: null });
    await page.goto("/#/cases");
    await send(page, "Retry the failed");
    assert.equal(caseStore.records.line(1).state, "queued");
  });

  await t.test(
    "an editor outlasts Escape and another person's retry, and its patch outlasts a cancelled run",
    async () => {
      const original = Buffer.from(guarding(`    // café\n    // spare\n${GUARD}`), "latin1");
      finish(caseStore, 1, {}, original);
      await page.goto("/#/cases/1");
      await press(page, "Edit the patch");
      const editor = dialog.getByLabel("Patch", { exact: true });
      const edited = (await editor.inputValue()).replace("+    // spare\n", "");
      await editor.fill(edited);
      for (const key of ["Escape", "Escape"]) await page.keyboard.press(key);
      caseStore.cases.retry(BEN, 1, {});
      await shows(page, "It waits for a worker");
      assert.equal(await editor.inputValue(), edited);

      caseStore.cases.cancel(BEN, 1);
      await press(page, "Verify it");
      await dialog.waitFor({ state: "detached" });
      const given = () => caseStore.records.givenPatch(1, caseStore.records.show(1).latest.wishes).toString("latin1");
      assert.equal(given(), guarding(`    // café\n${GUARD}`));
      await send(page, "Cancel the case");
      await shows(page, "The patch that was given");
      await send(page, "Retry");
      assert.equal(given(), guarding(`    // café\n${GUARD}`));
    },
  );

  await t.test("a report with no source has none chosen for it", async () => {
    const { report } = await caseStore.take("addFindings", { file: upload("CVE-2099-0002\n") });
    await page.goto(`/#/findings/${report.id}`);
    await press(page, "Submit all on this page");
    assert.equal(await dialog.getByLabel("Source").inputValue(), "");
    await press(page, "Close");
  });

  await t.test("a bad file among several costs only itself, and its dialog stays until that is known", async () => {
    const [one, two] = await Promise.all([wheel("one", "1.0"), wheel("two", "1.0")]);
    const files = [one, { filename: "bad.whl", archive: Buffer.from("no") }, two];
    let release;
    const held = new Promise((resolve) => {
      release = resolve;
    });
    await page.route("**/api/packages?filename=*", (route) => held.then(() => route.continue()));
    await page.goto("/#/supplies");
    await press(page, "Add packages");
    await dialog
      .getByLabel("Release archives")
      .setInputFiles(
        files.map(({ filename, archive }) => ({ name: filename, buffer: archive, mimeType: "application/zip" })),
      );
    await press(page, "Add");
    await shows(page, "Working…");
    await page.keyboard.press("Escape");
    assert.ok(await dialog.getByRole("button", { name: "Close" }).isDisabled());
    release();
    await shows(dialog, /2 of the 3 files were taken.*bad\.whl/s);
    assert.equal(caseStore.packages.size("PyPI"), 2);
    await press(page, "Close");
  });

  await t.test("after a sign-in in another tab, this one can still save and sign out", async () => {
    await page.goto("/#/settings");
    await page.getByLabel("Retention in days").fill("30");
    await signInAgain();
    await press(page, "Save");
    await until(() => caseStore.store.settings.read().retentionDays === 30);
    await signInAgain();
    await press(page, "Sign out");
    await page.getByLabel("Password").waitFor();
  });

  await t.test("a model that fails to load is in the audit log, and is not shown as in use", async () => {
    await cofferdam(["model", "import", await hollowModel(), "--id", "hollow"], server.env);
    assert.equal((await server.send("/api/model", { method: "PUT", body: { id: "hollow" } })).ok, false);
    await signInAgain();
    await page.goto("/#/models");
    await page.reload();
    await shows(page, "Not running");
    assert.equal(await page.getByText("In use", { exact: true }).count(), 0);
    assert.deepEqual(
      caseStore.store.audit.latest({ q: "model.use", limit: 9 }).map(({ outcome }) => outcome),
      ["refused"],
    );
  });

  assert.deepEqual(troubles, []);
});
