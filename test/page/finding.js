// Finding one's way in a page. All but `strays` are of `make-job 2000 10 1234 1234`.
const assert = require('assert/strict');
const {texts, tip, box, boxes, shown, press, chartOf, drag} = require('./pictures.js').helpers;

const found = page => page.textContent('#found');
const lines = page => texts(page, '#timeline .left > *');
const isInWindow = locator => locator.evaluate(element => {
    const {top, bottom} = element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
});

exports.search = async page => {
    await box(page, 'assemble').click();
    await page.fill('#search', 'spmv');
    assert.deepEqual(await boxes(page, '.current'), ['spmv']);
    assert.equal(await found(page), '1 of 4');
    await press(page, 'Enter');
    assert.match(await tip(page), /^spmv\nin step › solve\nrank 1234 at/);
    assert.ok(await isInWindow(page.locator('#timeline .cursor')));
    await page.click('#next');
    assert.match(await tip(page), /^step › solve › spmv\nrank/);
    await page.click('#next');
    assert.ok(await isInWindow(page.locator('#imbalance .current')));
    await page.click('#next');
    await page.click('#previous');
    assert.equal(await found(page), '4 of 4');
    for (const path of ['step › solve', 'step/solve', 'Step > solve']) {
        await page.fill('#search', path);
        assert.deepEqual(await boxes(page, '.match'), ['solve']);
    }
    await page.fill('#search', 'step › spmv');
    assert.equal(await found(page), 'no matches');
};

exports.ranks = async page => {
    await page.fill('#search', 'rank 617');
    await press(page, 'Enter');
    assert.match(await tip(page), /from rank 616 to rank 617$/);
    await press(page, 'Enter');
    assert.match(await tip(page), /of ranks 616 to 617$/);
    await page.fill('#timeline .rank', '1234');
    assert.ok((await lines(page)).includes('rank 1234'));
    const at = await chartOf(page, 'timeline');
    await page.keyboard.down('Shift');
    await drag(page, at(0.5, 0.9), at(0.5, 0.1));
    await page.keyboard.up('Shift');
    assert.match((await lines(page))[0], /^rank 12[45]\d$/);
    await page.locator('#timeline .pan-down').fill('10000');
    assert.match((await lines(page)).pop(), /^rank 199[89]$/);
    await page.locator('#heatmap .pan-across').fill('0');
    assert.match(await shown(page, 'heatmap'), /^ranks 0 to \d\d$/);
    await page.fill('#heatmap .rank', '2000');
    assert.equal(await page.getAttribute('#heatmap .rank', 'aria-invalid'), 'true');
};

/** Keys go on working after a click on a chart's buttons, and a tooltip goes with scrolling. */
exports.buttons = async page => {
    await page.click('#timeline .in');
    await press(page, 'ArrowDown');
    assert.match(await tip(page), /rank \d+ at/);
    await page.evaluate(() => scrollBy(0, -40));
    await page.locator('#tip').waitFor({state: 'hidden'});
    await press(page, 'Escape');
    assert.equal(await shown(page, 'timeline'), '0.0 ms to 100.0 ms');
    await page.click('#heatmap .in');
    await press(page, 'Escape');
    assert.equal(await shown(page, 'heatmap'), 'ranks 0 to 1999');
    await box(page, 'solve').click();
    await page.click('#flame .reset');
    await press(page, 'ArrowDown');
    assert.match(await tip(page), /^step\n/);
};

/** A span at 0, and 20,000 of 5 µs from 50 s on. */
exports.strays = async page => {
    assert.match(await shown(page, 'timeline'), /^50\.0000 s to 50\.1000 s$/);
    assert.match(await page.textContent('#timeline .note'), /Zoom out to see 1 stray span too/);
    assert.match(await page.textContent('#summary'), /Run time50 msmeasured on the busiest thread/);
    assert.equal(await page.title(), 'in.rp: MPI_Send on 2 ranks · rankpipe');
    await page.locator('#timeline .legend button', {hasText: /^MPI_Send$/}).click();
    assert.deepEqual(await boxes(page, '.match'), ['MPI_Send at a.c:1']);
    const at = await chartOf(page, 'timeline'), tips = [];
    await page.mouse.move(...at(0.3, 0.25));
    assert.match(await tip(page), /merged with others at this zoom/);
    for (let i = 0; i < 4; i++)
        await page.mouse.click(...at(0.3, 0.25));
    for (let i = 0; i < 12; i++) {
        await page.mouse.move(...at(0.3 + i * 0.005, 0.25));
        tips.push(await tip(page));
    }
    assert.match(tips.join('\n'), /^50\.0\d+000 s to 50\.0\d+500 s, 5 µs long$/m);
    await press(page, 'Escape', ...Array(10).fill('-'));
    assert.match(await shown(page, 'timeline'), /^0\.0 s to 50\.1 s/);
};
