// Opens a file in headless Chromium, and notes every error and request that it causes.
const {execFileSync} = require('child_process');
const {pathToFileURL} = require('url');
const {chromium} = require('playwright-core');

const OFFLINE = [
    '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
    '--disable-component-update', '--disable-sync'
];

exports.launch = () => chromium.launch({
    executablePath: execFileSync('sh', ['-c', 'command -v chromium'], {encoding: 'utf8'}).trim(),
    args: OFFLINE,
    timeout: 120000,
});

exports.open = async (browser, file, options = {}) => {
    const page =
        await browser.newPage({viewport: {width: 1280, height: 900}, offline: true, ...options});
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
