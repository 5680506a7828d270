// time.js FILE: the seconds from asking for the file to having it on the screen; the best of three.
const {launch, open} = require('./browser.js');

async function main(file) {
    const browser = await launch();
    let best = Infinity;
    for (let i = 0; i < 3; i++) {
        const page = await open(browser, file);
        await page.screenshot();
        best = Math.min(best, await page.evaluate(() => performance.now()));
        if (page.troubles.length)
            throw new Error(page.troubles.join('\n'));
        await page.close();
    }
    await browser.close();
    console.log(best / 1000);
}

main(process.argv[2]);
