// Opens a file in headless Chromium, or with PAGE_BROWSER=firefox in that, and notes every error
// and request that it causes.
const {execFileSync} = require('child_process');
const {pathToFileURL} = require('url');
const {chromium, firefox} = require('playwright-core');

const OFFLINE = [
    '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
    '--disable-component-update', '--disable-sync'
];

const isFirefox = process.env.PAGE_BROWSER === 'firefox';
const find = name => execFileSync('sh', ['-c', `command -v ${name}`], {encoding: 'utf8'}).trim();

// The channel moz-firefox drives an unmodified Firefox, through WebDriver BiDi.
exports.launch = () => isFirefox ?
    firefox.launch({channel: 'moz-firefox', executablePath: find('firefox-esr'), timeout: 120000}) :
    chromium.launch({executablePath: find('chromium'), args: OFFLINE, timeout: 120000});

exports.open = async (browser, file, options = {}) => {
    const page = await browser.newPage(
        {viewport: {width: 1280, height: 900}, offline: !isFirefox, ...options});
    const url = pathToFileURL(file).href;
    page.troubles = [];
    page.setDefaultTimeout(90000);
    page.on('pageerror', error => page.troubles.push(`error: ${error.stack}`));
    page.on('console', message => page.troubles.push(`console: ${message.text()}`));
    page.on(
        'dialog', dialog => page.troubles.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on(
        'request',
        request => request.url() === url || page.troubles.push(`request: ${request.url()}`));
    await page.goto(url);
    return page;
};
