// speedscope.js FILE: opens FILE in speedscope, saves it from there, and prints the own cost that
// speedscope found for each profile and path, in nanoseconds or counts.
const fs = require('node:fs');
const path = require('node:path');
const {launch} = require('../page/browser.js');

/** @typedef {{type: string, frame: number, at: number}} Edge */

/**
 * @param {{name: string, unit: string, events: Edge[]}} profile
 * @param {{name: string}[]} frames
 */
function print(profile, frames) {
    const costs = new Map();
    const stack = [];
    let last = 0;

    for (const {type, frame, at} of profile.events) {
        const key = stack.join(';');

        costs.set(key, (costs.get(key) ?? 0) + at - last);
        last = at;
        if (type === 'O')
            stack.push(frames[frame].name.replace(/ \{".*/, ''));
        else
            stack.pop();
    }
    for (const [key, cost] of costs) {
        const whole = Math.round(profile.unit === 'microseconds' ? cost * 1000 : cost);

        if (key && whole)
            console.log(`${profile.name}\t${key}\t${whole}`);
    }
}

async function main() {
    const browser = await launch();

    try {
        const page = await browser.newPage({offline: true});
        const home = path.dirname(require.resolve('speedscope/package.json'));

        page.setDefaultTimeout(120000);
        page.on('dialog', (dialog) => {
            throw new Error(dialog.message());
        });
        await page.goto(`file://${home}/dist/release/index.html`);
        await page.setInputFiles('#file', process.argv[2]);
        await page.waitForFunction(() => document.title.endsWith(' - speedscope'));
        const [download] =
            await Promise.all([page.waitForEvent('download'), page.getByText('Export').click()]);
        const saved = JSON.parse(fs.readFileSync(await download.path(), 'utf8'));

        for (const profile of saved.profiles)
            print(profile, saved.shared.frames);
    } finally {
        await browser.close();
    }
}

main();
