// What a page shows: names as text, and colours that everyone can tell apart.
const assert = require('assert/strict');

exports.names = async (page, {rest: [name, ...pictures], visit}) => {
    const places = [
        'h1', '#verdict', '#stacks', '#change .flame', '#flame .flame', '#timeline .legend',
        '#heatmap .left', '#heatmap .right', '#imbalance', '#gaps'
    ];
    for (const selector of places)
        assert.ok((await page.textContent(selector)).includes(name), selector);
    assert.ok((await page.title()).includes(name));
    await page.locator('#flame .box', {hasText: name}).first().hover();
    assert.ok((await page.textContent('#tip')).includes(name));
    await page.fill('#search', name);
    assert.ok(await page.locator('#flame .box.match').count() > 0);
    assert.equal(await page.locator('img').count(), 0);
    for (const file of pictures) {
        const picture = await visit(file);
        assert.ok(
            await picture.evaluate(
                name => !document.querySelector('parsererror, img, script') &&
                    [...document.querySelectorAll('title')].some(
                        title => title.textContent.includes(name)),
                name),
            file);
    }
};

function luminance(colour) {
    const [red, green, blue] =
        colour.map(value => value <= 10 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

/** Every text has the contrast of WCAG's level AA. */
async function checkContrast(page) {
    const pairs = await page.evaluate(
        () => [...document.querySelectorAll('main *, header *, #swatches *')]
                  .filter(
                      element => [...element.childNodes].some(
                          node => node.nodeType === Node.TEXT_NODE && node.data.trim()))
                  .map(element => {
                      let ground = element;
                      while (getComputedStyle(ground).backgroundColor === 'rgba(0, 0, 0, 0)')
                          ground = ground.parentElement;
                      return [
                          element.className || element.tagName, getComputedStyle(element).color,
                          getComputedStyle(ground).backgroundColor
                      ];
                  }));
    assert.ok(pairs.length > 100);
    for (const [what, ...colours] of pairs) {
        const [a, b] = colours.map(colour => luminance(colour.match(/\d+/g).map(Number)) + 0.05);
        assert.ok(Math.max(a / b, b / a) >= 4.5, `${what}: ${colours}`);
    }
}

const SCALES = {
    region: 9,
    imbalance: 6,
    difference: 9
};
const SWATCHES = Object.entries(SCALES).flatMap(
    ([scale, count]) => Array.from({length: count}, (_, i) => scale + i));

/** The colour of each swatch, as the screen has it. */
async function seeSwatches(page, decoder) {
    const png = await page.screenshot({clip: {x: 0, y: 0, width: 20 * SWATCHES.length, height: 2}});
    return decoder.evaluate(async ([bytes, count]) => {
        const context = new OffscreenCanvas(20 * count, 2).getContext('2d');
        context.drawImage(await createImageBitmap(new Blob([new Uint8Array(bytes)])), 0, 0);
        return Array.from(
            {length: count},
            (_, i) => [...context.getImageData(20 * i + 18, 0, 1, 1).data].slice(0, 3));
    }, [[...png], SWATCHES.length]);
}

/** No two colours of a scale come close in Chromium's simulation of each colour blindness. */
async function checkBlindness(page, decoder) {
    const session = await page.context().newCDPSession(page), views = new Set(), alike = [];
    for (const type of ['protanopia', 'deuteranopia', 'tritanopia']) {
        await session.send('Emulation.setEmulatedVisionDeficiency', {type});
        const seen = await seeSwatches(page, decoder);
        views.add(String(seen));
        SWATCHES.forEach((one, i) => SWATCHES.slice(0, i).forEach((other, j) => {
            const distance =
                Math.hypot(...seen[i].map((value, channel) => value - seen[j][channel]));
            if (one.slice(0, -1) === other.slice(0, -1) && distance < 30)
                alike.push(`${type}: ${one} and ${other}: ${distance}`);
        }));
    }
    assert.deepEqual(alike, []);
    assert.equal(views.size, 3);
}

exports.colours = async (page, {browser}) => {
    const decoder = await browser.newPage(), grounds = [];
    await page.evaluate(
        names => document.body.insertAdjacentHTML(
            'beforeend',
            `<div id="swatches" style="position:fixed;top:0;z-index:9;display:flex">${
                names.map(name => `<div class="${name}" style="width:20px">.</div>`)
                    .join('')}</div>`),
        SWATCHES);
    for (const colorScheme of ['light', 'dark']) {
        await page.emulateMedia({colorScheme});
        grounds.push(await page.evaluate(
            () => getComputedStyle(document.body).backgroundColor.match(/\d+/g).map(Number)));
        await checkContrast(page);
        await checkBlindness(page, decoder);
    }
    assert.ok(luminance(grounds[0]) > 0.8 && luminance(grounds[1]) < 0.02);
    await page.setViewportSize({width: 500, height: 800});
    await page.waitForFunction(() => document.documentElement.scrollWidth <= 500);
};

/** At 800 pixels nothing is cut, and no control moves while it is used. */
exports.narrow = async page => {
    const controls = () =>
        page.locator('#search, header button, .heading button, .heading input')
            .evaluateAll(all => all.map(control => {
                const {left, top} = control.getBoundingClientRect();
                return [left, top - control.closest('header, section').getBoundingClientRect().top];
            }));
    await page.setViewportSize({width: 800, height: 900});
    await page.waitForFunction(
        () => !document.querySelector('#heatmap .right').textContent.includes(' on '));
    const cut = await page.locator('#summary dd, td, th, #heatmap .right > *')
                    .evaluateAll(
                        all => all.filter(
                                      element => element.scrollWidth > element.clientWidth + 1 ||
                                          element.getBoundingClientRect().right >
                                              element.closest('section, #summary')
                                                  .getBoundingClientRect()
                                                  .right)
                                   .map(element => element.textContent));
    assert.deepEqual(cut, []);
    assert.match(await page.textContent('#heatmap .right'), /rank 1234/);
    const before = await controls();
    await page.fill('#search', 'solve');
    for (const id of ['timeline', 'timeline', 'timeline', 'timeline', 'timeline', 'heatmap'])
        await page.click(`#${id} .in`);
    assert.deepEqual(await controls(), before);
};

/** Four regions that are equally likely. */
exports.image = async page => {
    const shares = await page.evaluate(async () => {
        const image = new Image(), counts = {};
        image.src = document.querySelector('image').href.baseVal;
        await image.decode();
        const context = new OffscreenCanvas(image.width, image.height).getContext('2d');
        context.drawImage(image, 0, 0);
        const pixels =
            new Uint32Array(context.getImageData(0, 0, image.width, image.height).data.buffer);
        pixels.forEach(pixel => counts[pixel] = (counts[pixel] ?? 0) + 1);
        return Object.values(counts).map(count => (count / pixels.length).toFixed(2));
    });
    assert.deepEqual(shares, ['0.25', '0.25', '0.25', '0.25']);
};
