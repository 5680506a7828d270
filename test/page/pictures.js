// Using the pictures as people do. Most are of `make-job 2000 10 1234 1234`.
const assert = require('assert/strict');
const fs = require('fs');

const texts = (page, selector) => page.locator(selector).allTextContents();
const tip = page => page.locator('#tip').innerText();
const box = (page, name) => page.locator(`#flame .box[aria-label="${name}"]`);
const boxes = (page, kind = '') =>
    page.locator(`#flame .box${kind}`).evaluateAll(all => all.map(box => box.ariaLabel));
const shown = (page, id) => page.locator(`#${id} .shown`).textContent();

async function press(page, ...keys) {
    for (const key of keys)
        await page.keyboard.press(key);
}



/** Turns shares of a chart's width and height into a point of the window. */
async function chartOf(page, id) {
    await page.locator(`#${id} .plot`).evaluate(plot => plot.scrollIntoView({block: 'center'}));
    const {x, y, width, height} = await page.locator(`#${id} .plot`).boundingBox();
    return (across, down) => [x + across * width, y + down * height];
}

async function drag(page, from, to) {
    await page.mouse.move(...from);
    await page.mouse.down();
    await page.mouse.move(...to);
    await page.mouse.up();
}

/** The pixel at shares of a chart's width and height, as red, green, blue and alpha. */
const pixel = (page, id, x, y) => page.locator(`#${id} canvas`).evaluate((canvas, [x, y]) => {
    const copy = new OffscreenCanvas(1, 1).getContext('2d');
    copy.drawImage(canvas, -Math.floor(x * canvas.width), -Math.floor(y * canvas.height));
    return [...copy.getImageData(0, 0, 1, 1).data];
}, [x, y]);

exports.helpers = {
    texts,
    tip,
    box,
    boxes,
    shown,
    press,
    chartOf,
    drag,
    pixel
};

const BLUE = [0, 114, 178, 255], ORANGE = [230, 159, 0, 255], GREEN = [31, 164, 99, 255];

async function useFlame(page) {
    const widthOf = async name => (await box(page, name).boundingBox()).width,
          all = await widthOf('whole run');
    assert.ok(Math.abs(await widthOf('solve') / all - 0.446) < 0.005);
    await box(page, 'spmv').hover();
    assert.match(
        await tip(page),
        /^spmv\naverage 38\.\d ms, 38\.\d% of the run\nmaximum 5\d(\.\d)? ms on rank 1234,/);
    await box(page, 'solve').click();
    assert.equal(await widthOf('solve'), all);
    assert.deepEqual(
        await boxes(page), ['whole run', 'step', 'solve', 'spmv', 'MPI_Wait at halo.c:41']);
    await page.click('#flame .reset');
    assert.equal((await boxes(page)).length, 7);
    await page.locator('#imbalance button', {hasText: 'spmv'}).click();
    assert.equal(await widthOf('spmv'), all);
    await box(page, 'whole run').click();
}

async function useTimeline(page) {
    assert.deepEqual(
        await texts(page, '#timeline .legend > *'), ['solve', 'MPI_Allreduce', 'assemble']);
    assert.deepEqual(await texts(page, '#timeline .right > *'), ['◂ rank 1234']);
    assert.deepEqual(await pixel(page, 'timeline', 0.08, 0.6165), ORANGE);
    assert.deepEqual(await pixel(page, 'timeline', 0.08, 0.6175), BLUE);
    const at = await chartOf(page, 'timeline');
    await drag(page, at(0.5, 0.6), at(0.6, 0.64));
    assert.match(await shown(page, 'timeline'), /^(49\.9|50\.0)\d ms to (59\.9|60\.0)\d ms/);
    assert.ok((await texts(page, '#timeline .left > *')).includes('rank 1234'));
    assert.ok((await texts(page, '#timeline .axis > *')).includes('54 ms'));
    assert.deepEqual(await pixel(page, 'timeline', 0.1, 0.001), GREEN);
    await page.mouse.move(...at(0.5, 0.43));
    assert.match(
        await tip(page),
        /^spmv\nin step › solve\nrank 1234 at 5[45]\.\d\d ms\n5\d\.\d\d ms to 5\d\.\d\d ms, 5(\.\d+)? ms long\nsolve: .* long\nthe most unusual from rank 1234 to rank 1235$/);
    await page.click('#timeline .reset');
    assert.equal(await shown(page, 'timeline'), '0.0 ms to 100.0 ms');
    await page.click('#timeline .in');
    assert.match(await shown(page, 'timeline'), /^25\.0 ms to 75\.0 ms/);
    await page.click('#timeline .out');
    await page.selectOption('#timeline select', '1');
    assert.deepEqual(await texts(page, '#timeline .legend > *'), ['step']);
    assert.deepEqual(await pixel(page, 'timeline', 0.08, 0.1), BLUE);
    await page.selectOption('#timeline select', '2');
}

async function useHeatmap(page) {
    const at = await chartOf(page, 'heatmap');
    assert.deepEqual(await pixel(page, 'heatmap', 0.6172, 0.1), [165, 42, 22, 255]);
    await page.mouse.click(...at(0.6172, 0.1));
    assert.match(await shown(page, 'heatmap'), /^ranks 92\d to 142\d$/);
    await page.mouse.move(...at(0.6172, 0.11));
    assert.match(await tip(page), /^everything but MPI\nrank 1234 on nid0038: /);
    await page.keyboard.down('Control');
    await page.mouse.wheel(0, -100);
    await page.keyboard.up('Control');
    await page.locator('#heatmap .hosts', {hasText: 'nid0038'}).waitFor();
    await page.locator('#heatmap .shown', {hasText: /^ranks 10\d\d to 13\d\d$/}).waitFor();
    await page.click('#heatmap .reset');
    assert.equal(await shown(page, 'heatmap'), 'ranks 0 to 1999');
}

async function useSearch(page) {
    await page.fill('#search', 'mpi_');
    assert.deepEqual(
        await boxes(page, '.match'), ['MPI_Wait at halo.c:41', 'MPI_Allreduce at cg.c:88']);
    assert.equal(await page.textContent('#found'), '1 of 8');
    assert.equal((await texts(page, '#heatmap .left > :not(.dim)')).length, 2);
    assert.deepEqual(await pixel(page, 'timeline', 0.08, 0.1), ORANGE);
    assert.ok((await pixel(page, 'timeline', 0.05, 0.1))[3] < 64);
    await page.fill('#search', '.*');
    assert.equal(await page.textContent('#found'), 'no matches');
    await page.locator('#timeline .legend button', {hasText: 'assemble'}).click();
    assert.deepEqual(await boxes(page, '.match'), ['assemble']);
}

exports.pointer = async page => {
    await page.setViewportSize({width: 1280, height: 1200});
    for (const use of [useFlame, useTimeline, useHeatmap, useSearch])
        await use(page);
};

exports.keyboard = async page => {
    const tabTo = async selector => {
        for (let tabs = 0; !await page.locator(`${selector}:focus`).count(); tabs++) {
            assert.ok(tabs < 20, `Tab does not reach ${selector}`);
            await press(page, 'Tab');
        }
    };
    await press(page, '/', 's', 'p', 'm');
    assert.deepEqual(await boxes(page, '.match'), ['spmv']);
    await press(page, 'Escape');
    assert.deepEqual(await boxes(page, '.dim'), []);
    await tabTo('#flame .box');
    await press(page, 'Escape', 'ArrowDown', 'ArrowDown', 'ArrowRight');
    assert.match(await tip(page), /^MPI_Allreduce at cg.c:88\naverage/);
    await press(page, 'Enter');
    assert.deepEqual(await boxes(page), ['whole run', 'step', 'MPI_Allreduce at cg.c:88']);
    await press(page, 'Escape');
    assert.equal((await boxes(page)).length, 7);
    await tabTo('#timeline .plot');
    await press(page, 'Home', 'ArrowRight', 'Shift+ArrowDown');
    assert.match(await tip(page), /^assemble\nin step\nrank 3[23] at 1\.0 ms/);
    await press(page, '+', 'End');
    assert.match(await shown(page, 'timeline'), /^50\.0 ms to 100\.0 ms/);
    await press(page, 'Escape');
    assert.equal(await shown(page, 'timeline'), '0.0 ms to 100.0 ms');
    await tabTo('#heatmap .plot');
    await press(page, 'Home', '+', '+', '+', 'ArrowDown');
    assert.equal(await shown(page, 'heatmap'), 'ranks 0 to 249');
    assert.match(await tip(page), /^step › solve › spmv\nrank [01] on nid0000/);
};

/** The tooltip gives the span's start, end and length, to the digits that it shows. */
function checkTimes(text, {from, to}) {
    const [, ...shown] =
        /^([\d.]+ \S+) to ([\d.]+ \S+), ([\d.]+ \S+) long$/m.exec(text) ?? assert.fail(text);
    [from, to, to - from].forEach((truth, i) => {
        const [number, unit] = shown[i].split(' ');
        const time = number * 1000 ** ['ns', 'µs', 'ms', 's'].indexOf(unit);
        assert.ok(Math.abs(time - truth) <= (to - from) / 100, `${truth}: ${text}`);
    });
}

/** Away from the edges of spans, a tooltip names the innermost span of the records there. */
exports.truth = async (page, {rest: [file]}) => {
    const spans = fs.readFileSync(file, 'utf8')
                      .split('\n')
                      .filter(line => line.startsWith('span'))
                      .map(line => {
                          const [, id, time, length, path] = line.split('\t');
                          return {
                              rank: Number(/rank=(\d+)/.exec(id)[1]),
                              from: Number(time),
                              to: Number(time) + Number(length),
                              path
                          };
                      });
    const first = Math.min(...spans.map(span => span.from)),
          length = Math.max(...spans.map(span => span.to)) - first;
    const at = await chartOf(page, 'timeline'), ranks = new Set(spans.map(span => span.rank)).size;
    let compared = 0;
    for (let i = 1; i <= 30; i++) {
        const share = i * 0.618034 % 1, time = first + share * length, rank = i % ranks;
        const near = spans.filter(
            span => span.rank === rank && span.from < time + length / 500 &&
                span.to > time - length / 500);
        if (near.some(span => Math.min(time - span.from, span.to - time) < length / 500))
            continue;
        const path =
            near.map(span => span.path).sort((a, b) => b.length - a.length)[0] ?? 'in no region';
        await page.mouse.move(...at(share, (rank + 0.5) / ranks));
        assert.equal((await tip(page)).split(/\n| at /)[0], path.split(';').pop().split('|')[0]);
        if (near.length)
            checkTimes(await tip(page), near.find(span => span.path === path));
        compared++;
    }
    assert.ok(compared >= 15);
    await page.click('#timeline .minor summary');
    const mark = page.locator('#timeline .minor button').first(),
          whole = await shown(page, 'timeline');
    await mark.click();
    assert.notEqual(await shown(page, 'timeline'), whole);
    await press(page, 'ArrowRight', 'ArrowLeft');
    assert.ok((await tip(page)).includes(await mark.textContent()));
};

exports.hang = async page => {
    assert.equal(
        await page.textContent('#verdict h2'), 'Deadlock: ranks wait for each other in a cycle');
    assert.deepEqual(
        await texts(page, '#verdict .who'),
        ['rank [0] culprit', 'rank [1] culprit', 'ranks [2-3]']);
    assert.equal(await page.locator('#verdict svg path').count(), 4);
    const frame = page.locator('#stacks .culprit li', {hasText: /^exchange\(\) at hang.c:\d+$/});
    assert.ok(await frame.isVisible());
    await page.click('#stacks .culprit > summary');
    assert.ok(!await frame.isVisible());
    await page.fill('#search', 'exchange');
    assert.ok(await frame.isVisible());
    assert.match(await frame.getAttribute('class'), /^name match/);
};

/** All three pictures have the name. */
exports.real = async (page, {rest: [name]}) => {
    assert.ok((await boxes(page)).some(label => label.includes(name)));
    for (const selector of ['#timeline .legend', '#heatmap .left'])
        assert.ok((await page.textContent(selector)).includes(name), selector);
    assert.match(await page.textContent('#summary'), /In MPI\d+%/);
};
