// Debian's Chromium on the lab's console. CONSOLE_SCREENSHOTS names a folder for a picture of each page that is checked.
import axe from 'axe-core';
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, afterEach } from 'node:test';
import { chromium, type Page } from 'playwright-core';
import { SERVER_URL } from './lab.ts';

const DESKTOP = { width: 1280, height: 800 };
const PHONE = { width: 375, height: 740 };

const browser = await chromium.launch({ executablePath: '/usr/bin/chromium', args: ['--no-proxy-server'] });
/** Errors of scripts, breaches of the content security policy, and requests to anywhere else. */
const faults: string[] = [];
after(() => browser.close());
afterEach(() => assert.deepEqual(faults.splice(0), []));

/** In a browser profile of its own. */
export async function newPage(): Promise<Page> {
  const page = await (await browser.newContext({ viewport: DESKTOP })).newPage();
  page.on('pageerror', (error) => faults.push(String(error.stack)));
  page.on('dialog', (dialog) => faults.push(`a script opened a dialog: ${dialog.message()}`));
  page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith(SERVER_URL) || faults.push(request.url()));
  return page;
}

/** The page as it is now shows the boundary, fits a phone, and passes axe's rules in both themes. */
export async function inspect(page: Page, name: string): Promise<void> {
  await page.locator('.loading').first().waitFor({ state: 'detached' });
  await page.evaluate(axe.source);
  for (const [colorScheme, viewport] of [
    ['dark', PHONE],
    ['light', DESKTOP],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    await page.evaluate('new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))');
    await page.evaluate(`document.getElementById('toasts').replaceChildren()`);
    const folder = process.env.CONSOLE_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`) });
    assert.ok(await page.evaluate('document.documentElement.scrollWidth <= innerWidth'), `${name} is too wide`);
    if (name !== 'sign-in') assert.ok(await page.getByText('Isolation: gvisor').isVisible());
    const { violations } = await page.evaluate<axe.AxeResults>(
      `axe.run({ exclude: ['.xterm'] }, { runOnly: ['wcag2a', 'wcag2aa'], resultTypes: ['violations'], preload: false })`,
    );
    faults.push(...violations.map(({ id, nodes }) => `${name}, ${colorScheme}: ${id}: ${nodes[0].html}`));
  }
}
