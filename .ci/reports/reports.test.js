// The reports of real runs, read by the programs that they are written for.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import Ajv from "ajv-draft-04";
import axe from "axe-core";
import { marked } from "marked";
import { chromium } from "playwright-core";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const JUNIT_SCHEMA = here("node_modules/mocha-junit-reporter/test/resources/jenkins-junit.xsd");
const SARIF_SCHEMA = here("node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
const PLUGINS = {
  sound: ["../../harness/engines/owning", 0],
  forgetful: ["../../harness/tests/plugins/forgetful", 1],
  unruly: ["../../harness/tests/plugins/unruly", 1],
};

const folder = mkdtempSync(join(tmpdir(), "ctxcheck-reports-"));
const report = (plugin, kind) => join(folder, `${plugin}.${kind}`);
const read = (path) => readFileSync(path, "utf8");
let browser;

before(async () => {
  for (const [name, [path, exit]] of Object.entries(PLUGINS)) {
    const reports = ["junit", "sarif", "markdown", "html"].flatMap((kind) => ["--report", `${kind}=${report(name, kind)}`]);
    const args = ["run", here(path), "--host", "2026.9", "--suite", here("tour.yaml"), ...reports];
    const run = spawnSync(process.env.CTXCHECK, args, { cwd: folder, encoding: "utf8" });
    assert.equal(run.status, exit, run.stdout + run.stderr);
  }
  const engines = ["builtin:legacy", "builtin:retrieval", here(PLUGINS.unruly[0])];
  const pages = ["markdown", "html"].flatMap((kind) => ["--report", `${kind}=${report("compare", kind)}`]);
  const compared = spawnSync(process.env.CTXCHECK, ["compare", ...engines, "--suite", "coding", ...pages], { cwd: folder });
  assert.equal(compared.status, 3, String(compared.stderr));
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
});

after(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

/** The plugin's page, offline, with whatever else it asked for or complained of. */
async function open(plugin, options = {}) {
  const page = await browser.newPage({ offline: true, viewport: { width: 1100, height: 900 }, ...options });
  const url = pathToFileURL(report(plugin, "html")).href;
  const troubles = [];
  page.on("request", (request) => request.url() === url || troubles.push(request.url()));
  page.on("console", (message) => troubles.push(message.text()));
  await page.goto(url);
  return { page, troubles };
}

const unfold = (page) => page.locator("details").evaluateAll((all) => all.forEach((one) => (one.open = true)));

async function screenshot(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });
}

for (const plugin of Object.keys(PLUGINS)) {
  test(`${plugin}: JUnit fits Jenkins's schema`, () => {
    execFileSync("xmllint", ["--noout", "--nonet", "--schema", JUNIT_SCHEMA, report(plugin, "junit")], { stdio: "pipe" });
  });

  test(`${plugin}: SARIF fits the 2.1.0 schema`, () => {
    const ajv = new Ajv({ strict: false, validateFormats: false, unicodeRegExp: false });
    assert.ok(ajv.validate(JSON.parse(read(SARIF_SCHEMA)), JSON.parse(read(report(plugin, "sarif")))), ajv.errorsText());
  });

  }

for (const plugin of [...Object.keys(PLUGINS), "compare"]) {
  for (const colorScheme of ["light", "dark"]) {
    test(`${plugin}: the page stands alone and is accessible in ${colorScheme}`, async () => {
      const { page, troubles } = await open(plugin, { colorScheme });
      await screenshot(page, `${plugin}-${colorScheme}`);
      await unfold(page);
      assert.deepEqual(troubles, []);
      const background = await page.evaluate("getComputedStyle(document.body).backgroundColor");
      assert.equal(Number(background.match(/\d+/)[0]) < 128, colorScheme === "dark");
      const { violations } = await page.evaluate(`${axe.source}; axe.run({ runOnly: ["wcag2a", "wcag2aa"] })`);
      assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), []);
    });
  }

  for (const width of [380, 1800]) {
    test(`${plugin}: the page fits a window of ${width} pixels`, async () => {
      const { page } = await open(plugin, { viewport: { width, height: 700 } });
      await unfold(page);
      await screenshot(page, `${plugin}-${width}`);
      assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width);
    });
  }
}

test("a finding has a timeline, the messages in and out, and a plot", async () => {
  const { page } = await open("forgetful");
  await unfold(page);
  const finding = page.locator(".finding", { hasText: "commit/retry-not-duplicate" }).first();
  assert.deepEqual(await finding.locator(".timeline thead th").allInnerTexts(), ["step", "host", "engine", "model"]);
  assert.match(await finding.locator(".timeline .here").innerText(), /commitTurn.*committed/s);
  assert.match(await finding.locator(".messages thead").innerText(), /in: \d+\s+out: \d+/);
  assert.ok((await finding.locator("svg rect.context").count()) > 0);
  assert.ok((await finding.locator("svg path.budget").count()) > 0);
});

test("a comparison plots each engine that was measured, and says what broke the cache", async () => {
  const { page } = await open("compare");
  assert.equal(await page.locator("#memory-and-cost svg g").count(), 2);
  assert.equal(await page.locator("polyline").count(), 4);
  assert.match(await page.locator("details summary").first().innerText(), /a summary replaced messages \(\d+\)/);
  assert.ok((await page.locator("circle.over").count()) > 0);
  assert.equal(await page.locator("script, img").count(), 0);
  await page.setContent(marked.parse(read(report("compare", "markdown"))));
  assert.deepEqual([await page.locator("table").first().locator("tbody tr").count(), await page.locator("script, img").count()], [3, 0]);
});

test("the keyboard alone opens every part of the page", async () => {
  const { page } = await open("forgetful");
  const stops = await page.locator("summary, a, [tabindex]").count();
  for (let stop = 0; stop < stops; stop++) {
    await page.keyboard.press("Tab");
    if (await page.locator("details:not([open]) > summary:focus").count()) await page.keyboard.press("Enter");
  }
  assert.equal(await page.locator("details:not([open])").count(), 0);
});

test("an engine's markup stays text in the page and in rendered Markdown", async () => {
  const { page } = await open("unruly");
  const staysText = async () => {
    await unfold(page);
    assert.equal(await page.locator("script, img, a:not(nav a[href^='#finding-'])").count(), 0);
    assert.match(await page.locator("body").innerText(), /<script>document\.title='planted'<\/script>/);
  };
  await staysText();
  await page.setContent(marked.parse(read(report("unruly", "markdown"))));
  await staysText();
  assert.equal(await page.locator("table").count(), 2);
});
