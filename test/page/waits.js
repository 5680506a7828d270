// Causes, the critical path, messages and traffic, on the page of `ring` in test/page.bats.
const assert = require('assert/strict');
const {texts, tip, boxes, shown, press, chartOf, drag, pixel} = require('./pictures.js').helpers;

const RED = [209, 0, 31, 255];

async function useCauses(page) {
    assert.match(await page.textContent('#causes h2'), /^work on rank 2 made the others wait/);
    assert.deepEqual((await texts(page, '#efficiency b')).slice(0, 3), ['35%', '44%', '80%']);
    await page.click('#causes h2 button');
    assert.deepEqual(await boxes(page), ['whole run', 'work']);
}

async function useOverlay(page) {
    assert.match(await shown(page, 'timeline'), /zoom in to see messages/);
    const at = await chartOf(page, 'timeline');
    await drag(page, at(0.5, 0.1), at(0.55, 0.1));
    assert.doesNotMatch(await shown(page, 'timeline'), /zoom in/);
    assert.deepEqual(await pixel(page, 'timeline', 0.3, 0.625), RED);
    await page.mouse.move(...at(0.3, 0.625));
    assert.match(await tip(page), /^work\nrank 2 at[^]*\non the critical path$/);
    const tips = [];
    for (let share = 0.34; share < 0.385; share += 0.005) {
        await page.mouse.move(...at(share, 0.8));
        tips.push(await tip(page));
    }
    assert.match(
        tips.join(), /message of 3 kB from rank 2 to rank 3, which waited 5.9 ms for the send/);
    await page.uncheck('#timeline .critical input');
    assert.notDeepEqual(await pixel(page, 'timeline', 0.3, 0.625), RED);
}

async function useMatrix(page) {
    const at = await chartOf(page, 'matrix');
    await page.mouse.move(...at(0.6, 0.4));
    assert.equal(await tip(page), 'rank 1 to rank 2\n200 kB in 100 messages');
    await page.locator('#matrix .pairs button').first().click();
    assert.equal(await tip(page), 'rank 3 to rank 0\n400 kB in 100 messages');
    await press(page, 'ArrowUp');
    assert.equal(await tip(page), 'rank 2 to rank 0\nno messages');
}

exports.waits = async (_, {rest: [file], visit}) => {
    const page = await visit(file);
    for (const use of [useCauses, useOverlay, useMatrix])
        await use(page);
};
