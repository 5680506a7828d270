// check.js SCENARIO[,SCENARIO...] FILE [ARGUMENT...]: runs scenarios of test/page.bats on a page.
const assert = require('assert/strict');
const {launch, open} = require('./browser.js');

const scenarios = {
    ...require('./pictures.js'),
    ...require('./finding.js'),
    ...require('./looks.js'),
    ...require('./waits.js')
};

async function main(names, file, ...rest) {
    const browser = await launch(), pages = [];
    const visit = async path => pages[pages.push(await open(browser, path)) - 1];
    try {
        for (const name of names.split(','))
            await scenarios[name](await visit(file), {rest, visit, browser});
        assert.deepEqual(pages.flatMap(page => page.troubles), []);
    } finally {
        await browser.close();
    }
}

main(...process.argv.slice(2)).catch(error => {
    console.error(error);
    process.exitCode = 1;
});
