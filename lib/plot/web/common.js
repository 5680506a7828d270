'use strict';
// What the pictures share. Users' text only ever reaches the page as textContent.

/**
 * @template {Element} T
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function pick(root, selector, type) {
    const found = root.querySelector(selector);
    if (!(found instanceof type))
        throw new Error(`the page lacks ${selector}`);
    return found;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
function make(tag, className, ...children) {
    const element = document.createElement(tag);
    element.className = className;
    element.append(...children);
    return element;
}

/**
 * Gives ELEMENT a position or a size, in pixels.
 * @param {HTMLElement} element
 * @param {{left?: number, top?: number, width?: number, height?: number}} box
 * @returns {HTMLElement}
 */
function place(element, box) {
    for (const [side, pixels] of Object.entries(box))
        element.style.setProperty(side, `${pixels}px`);
    return element;
}

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** @type {(number: number) => string} */
const rounded = number =>
    number >= 999.5 ? number.toFixed(0) : String(Number(number.toPrecision(3)));

/**
 * As rp_label_amount writes it.
 * @param {number} amount
 * @param {string} unit empty for seconds
 * @returns {string}
 */
function formatAmount(amount, unit) {
    let step = 0;
    if (unit) {
        for (; amount >= 999.5 && step < 6; step++)
            amount /= 1000;
        return `${rounded(amount)}${' kMGTPE'[step].trim()} ${unit}`;
    }
    for (; amount > 0 && amount < 0.9995 && step < 3; step++)
        amount *= 1000;
    return `${rounded(amount)} ${['s', 'ms', 'µs', 'ns'][step]}`;
}

/** @type {(bytes: number) => string} */
const formatBytes = bytes => formatAmount(bytes, 'B').replace(/([kMGTPE]) /, ' $1');

const DIGIT_VALUES = new Uint8Array(128);
[...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/'].forEach(
    (digit, value) => DIGIT_VALUES[digit.charCodeAt(0)] = value);

/**
 * Undoes rp_put_number, for rows of COUNT numbers.
 * @param {string} text
 * @param {number} count
 * @returns {number[][]}
 */
function decodeRows(text, count) {
    const rows = [];
    for (let at = 0, row = [], number = 0, weight = 1; at < text.length; at++) {
        const digit = DIGIT_VALUES[text.charCodeAt(at)];
        number += digit % 32 * weight;
        weight *= 32;
        if (digit >= 32)
            continue;
        if (row.push(number) === count)
            rows.push(row.splice(0));
        [number, weight] = [0, 1];
    }
    return rows;
}

const tip = {
    element: pick(document, '#tip', HTMLElement),
    /** @type {Element} */
    owner: document.body,
    ownersTop: 0,
    followsPointer: false,

    /**
     * Shows the tooltip beside a point of the window, until its OWNER scrolls away from there.
     * @param {Element} owner
     * @param {number} x
     * @param {number} y
     * @param {string} title
     * @param {string} details
     */
    show(owner, x, y, title, details) {
        const {element} = this, {clientWidth, clientHeight} = document.documentElement;
        this.owner = owner;
        this.followsPointer = false;
        this.ownersTop = owner.getBoundingClientRect().top;
        element.replaceChildren(make('b', '', title), details);
        element.hidden = false;
        place(element, {left: 0, top: 0});
        const {offsetWidth: width, offsetHeight: height} = element;
        place(element, {
            left: clamp(x + 14, 4, clientWidth - width - 20),
            top: Math.max(y + 18 + height < clientHeight ? y + 18 : y - 14 - height, 4),
        });
    },

    /**
     * @param {Element} owner
     * @param {MouseEvent} event
     * @param {[string, string]} text
     */
    showAtPointer(owner, event, text) {
        this.show(owner, event.clientX, event.clientY, ...text);
        this.followsPointer = true;
    },

    hide() {
        this.element.hidden = true;
    },

    /** Firefox may correct a scroll by a pixel a moment later. */
    hideIfScrolled() {
        if (Math.abs(this.owner.getBoundingClientRect().top - this.ownersTop) >= 4)
            this.hide();
    },
};

/**
 * Calls PRESS for a key anywhere in SECTION, also on its buttons, unless that control needs the
 * key.
 * @param {HTMLElement} section
 * @param {(event: KeyboardEvent) => void} press
 */
function listenToKeys(section, press) {
    section.addEventListener('keydown', event => {
        const {target, key} = event;
        const isField = target instanceof HTMLSelectElement ||
            (target instanceof HTMLInputElement && target.type === 'text');
        const isButton = target instanceof HTMLElement && target.matches('button, summary');
        if (!isBrowsersKey(event) && !(isField && key !== 'Escape') &&
            !(isButton && (key === 'Enter' || key === ' ')))
            press(event);
    });
    // Some browsers do not focus a button that is clicked.
    for (const button of section.querySelectorAll('button'))
        button.addEventListener('click', () => button.focus({preventScroll: true}));
}

/**
 * A colour of the style sheet, as it is now.
 * @param {string} name
 * @returns {string} like #0072b2
 */
function colourOf(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Fills the section's legend with the colours of a scale.
 * @param {HTMLElement} section
 * @param {string} scale
 * @param {{legendTitle: string, legend: string[]}} data
 */
function drawLegend(section, scale, {legendTitle, legend}) {
    pick(section, '.legend', HTMLElement)
        .replaceChildren(
            make('span', 'note', legendTitle),
            ...legend.flatMap(
                (label, i) =>
                    label ? make('span', '', make('i', `swatch ${scale}${i}`), label) : []));
}

/**
 * Calls DRAW whenever ELEMENT has got another width, or the page other colours.
 * @param {HTMLElement} element
 * @param {() => void} draw
 */
function keepDrawn(element, draw) {
    let width = element.clientWidth;
    addEventListener('resize', () => {
        if (element.clientWidth !== width)
            draw();
        width = element.clientWidth;
    });
    matchMedia('screen and (prefers-color-scheme: dark)').addEventListener('change', draw);
    draw();
}

/** @type {(event: KeyboardEvent) => boolean} */
const isBrowsersKey = event => event.ctrlKey || event.metaKey || event.altKey;
