// Rows across a canvas: zooming, panning and a cursor, by pointer and by keyboard.

/** The part of an axis that is in view, from `low` to `high` of `size`. */
class Extent {
    /**
     * @param {number} size
     * @param {number} least the narrowest view
     * @param {boolean} isWhole whether the view starts and ends at whole numbers
     */
    constructor(size, least, isWhole) {
        this.size = this.high = size;
        this.low = 0;
        this.least = Math.min(least, size);
        this.isWhole = isWhole;
    }

    get length() {
        return this.high - this.low;
    }

    /**
     * @param {number} low
     * @param {number} high
     */
    show(low, high) {
        const round = this.isWhole ? Math.round : Number;
        const length = clamp(round(high - low), this.least, this.size);
        this.low = clamp(round((low + high - length) / 2), 0, this.size - length);
        this.high = this.low + length;
    }

    /**
     * @param {number} factor above 1 to come closer
     * @param {number} fixed what stays in its place
     */
    zoom(factor, fixed) {
        const share = clamp(1 / factor, this.least / this.length, this.size / this.length);
        this.show(fixed - (fixed - this.low) * share, fixed + (this.high - fixed) * share);
    }

    /**
     * Pans no more than it takes to have AT in view.
     * @param {number} at
     */
    follow(at) {
        const from = this.isWhole ? Math.floor(at) : at, to = this.isWhole ? from + 1 : at;
        const shift = Math.min(from - this.low, 0) + Math.max(to - this.high, 0);
        this.pan(shift);
    }

    /** @param {number} distance */
    pan(distance) {
        this.show(this.low + distance, this.high + distance);
    }

    /**
     * The multiples of a power of two that are in view: about MOST of them, or fewer.
     * @param {number} most
     */
    ticks(most) {
        const every = 2 ** Math.max(Math.ceil(Math.log2(this.length / most)), 0), ticks = [];
        for (let at = Math.ceil(this.low / every) * every; at < this.high; at += every)
            ticks.push(at);
        return ticks;
    }

    get isAll() {
        return this.length >= this.size * (1 - 1e-9);
    }

    /** @param {number} at */
    shareOf(at) {
        return (at - this.low) / this.length;
    }

    /** @param {number} share */
    at(share) {
        return this.low + clamp(share, 0, 1 - 1e-9) * this.length;
    }
}

/**
 * About how wide the longest of LABELS is, with a margin.
 * @type {(labels: string[]) => number}
 */
const roomFor = labels => Math.max(0, ...labels.map(label => label.length)) * 7.2 + 24;

/**
 * @typedef {object} Picture
 * @property {(context: CanvasRenderingContext2D) => void} draw
 * @property {(x: number, row: number) => [string, string]} describe a tooltip's title and details
 * @property {(rank: number) => {x?: number, y?: number} | undefined} locate where a rank is
 */

const SLIDER_STEPS = 10000;

class Chart {
    /**
     * @param {HTMLElement} section
     * @param {Picture} picture
     * @param {Extent} across
     * @param {Extent} down
     * @param {number} height
     */
    constructor(section, picture, across, down, height) {
        this.section = section;
        this.picture = picture;
        this.across = across;
        this.down = down;
        this.height = height;
        this.width = 0;
        this.plot = place(this.part('.plot'), {height});
        this.canvas = pick(section, 'canvas', HTMLCanvasElement);
        this.cursor = this.part('.cursor');
        this.point = {x: across.size / 2, y: 0.5};
        /** @type {{x: number, y: number} | undefined} */
        this.anchor = undefined;
        this.isPanning = false;
        this.home = {low: 0, high: across.size};  // what Reset shows
        /** @type {[HTMLInputElement, Extent][]} */
        this.sliders = [];
    }

    /** @param {string} selector */
    part(selector) {
        return pick(this.section, selector, HTMLElement);
    }

    start() {
        const {plot} = this;
        plot.addEventListener('pointerdown', event => this.grab(event));
        plot.addEventListener('pointermove', event => this.move(event));
        plot.addEventListener('pointerup', () => this.release());
        plot.addEventListener('wheel', event => this.scroll(event), {passive: false});
        listenToKeys(this.section, event => this.press(event));
        plot.addEventListener('focus', () => plot.matches(':focus-visible') && this.showCursor());
        // The page also scrolls away under a pointer at rest, as when the search goes to a match.
        plot.addEventListener('pointerleave', () => tip.followsPointer && this.leave());
        for (const name of ['pointercancel', 'blur'])
            plot.addEventListener(name, () => this.leave());
        this.part('.in').addEventListener('click', () => this.zoom(2, this.middle()));
        this.part('.out').addEventListener('click', () => this.zoom(0.5, this.middle()));
        this.part('.reset').addEventListener('click', () => this.reset());
        this.startSlider('.pan-across', this.across);
        this.startSlider('.pan-down', this.down);
        this.startRankField();
        this.across.show(this.home.low, this.home.high);
        this.point.x = this.middle().x;
        keepDrawn(plot, () => this.draw());
    }

    /**
     * @param {string} selector
     * @param {Extent} extent
     */
    startSlider(selector, extent) {
        const slider = this.section.querySelector(selector);
        if (!(slider instanceof HTMLInputElement))
            return;
        slider.max = String(SLIDER_STEPS);
        slider.addEventListener('input', () => {
            extent.pan(
                slider.valueAsNumber / SLIDER_STEPS * (extent.size - extent.length) - extent.low);
            this.leave();
            this.draw();
        });
        this.sliders.push([slider, extent]);
    }

    startRankField() {
        const field = pick(this.section, '.rank', HTMLInputElement);
        const go = () => {
            const text = field.value.trim();
            const isFound = /^\d+$/.test(text) && this.goToRank(Number(text));
            field.ariaInvalid = String(text !== '' && !isFound);
            field.title = isFound ? '' : 'This picture has no such rank';
        };
        field.addEventListener('input', go);
        field.addEventListener('keydown', event => event.key === 'Enter' && go());
    }

    /**
     * What the search finds here, if it is for a rank.
     * @returns {Match[]}
     */
    rankMatches() {
        const {rank} = search;
        return rank >= 0 && this.picture.locate(rank) ? [() => this.goToRank(rank, true)] : [];
    }

    /**
     * @param {number} rank
     * @param {boolean} scrolls whether the page may scroll to it
     */
    goToRank(rank, scrolls = false) {
        return this.goTo(this.picture.locate(rank) ?? {}, scrolls);
    }

    /**
     * Zooms to a column, a row or both. Returns whether there is any.
     * @param {{x?: number, y?: number}} point
     * @param {boolean} scrolls
     */
    goTo({x, y}, scrolls) {
        if (x !== undefined)
            this.across.show(x - 8, x + 8);
        if (y !== undefined)
            this.down.show(y - 8, y + 8);
        if (x !== undefined || y !== undefined)
            this.pointAt(x ?? this.point.x, y ?? this.point.y, scrolls);
        return x !== undefined || y !== undefined;
    }

    /**
     * Draws the view, with the cursor and its tooltip at a point in it.
     * @param {number} x
     * @param {number} y
     * @param {boolean} scrolls
     */
    pointAt(x, y, scrolls = true) {
        this.point = {x, y};
        this.draw();
        if (scrolls)
            this.plot.scrollIntoView({block: 'nearest'});
        this.showCursor(scrolls);
    }

    reset() {
        this.across.show(this.home.low, this.home.high);
        this.down.show(0, this.down.size);
        this.leave();
        this.draw();
    }

    draw() {
        const {canvas, across, down, home} = this, context = canvas.getContext('2d');
        const distanceFromHome =
            Math.abs(across.low - home.low) + Math.abs(across.high - home.high);
        canvas.width = this.width = Math.max(this.plot.clientWidth, 1);
        canvas.height = this.height;
        if (context)
            this.picture.draw(context);
        for (const [slider, extent] of this.sliders) {
            slider.disabled = extent.isAll;
            slider.value = String(SLIDER_STEPS * extent.low / (extent.size - extent.length || 1));
        }
        this.part('.out').ariaDisabled = String(across.isAll && down.isAll);
        this.part('.reset').ariaDisabled =
            String(distanceFromHome < across.length / 1e6 && down.isAll);
        this.part('.in').ariaDisabled =
            String(across.length <= across.least * 1.001 && down.length === down.least);
    }

    /** @param {number} x */
    left(x) {
        return this.across.shareOf(x) * this.width;
    }

    /** @param {number} row */
    top(row) {
        return Math.round(this.down.shareOf(row) * this.height);
    }

    middle() {
        return {x: this.across.at(0.5), y: this.down.at(0.5)};
    }

    /**
     * @param {number} factor
     * @param {{x: number, y: number}} fixed
     */
    zoom(factor, fixed) {
        this.across.zoom(factor, fixed.x);
        this.down.zoom(factor, fixed.y);
        this.cursor.hidden = true;
        this.draw();
    }

    /** @param {PointerEvent} event */
    grab(event) {
        if (event.button !== 0)
            return;
        this.move(event);
        this.anchor = this.point;
        this.isPanning = event.shiftKey;
        this.plot.setPointerCapture(event.pointerId);
    }

    /** @param {MouseEvent} event */
    move(event) {
        const {left, top} = this.plot.getBoundingClientRect(), {anchor} = this;
        const {x, y} = this.point = {
            x: this.across.at((event.clientX - left) / this.width),
            y: this.down.at((event.clientY - top) / this.height),
        };
        if (anchor && this.isPanning) {
            this.across.pan(anchor.x - x);
            this.down.pan(anchor.y - y);
            tip.hide();
            return this.draw();
        }
        tip.showAtPointer(this.plot, event, this.picture.describe(x, Math.floor(y)));
        this.cursor.hidden = !anchor;
        if (anchor)
            this.frame('cursor range', [anchor.x, x], this.draggedRows(anchor));
    }

    /**
     * A drag that is nearly level keeps the rows as they are.
     * @param {{y: number}} anchor
     * @returns {[number, number]}
     */
    draggedRows(anchor) {
        const {down} = this, low = Math.min(anchor.y, this.point.y),
              high = Math.max(anchor.y, this.point.y);
        const isLevel = down.least === down.size || this.top(high) - this.top(low) < 20;
        return isLevel ? [down.low, down.high] : [Math.floor(low), Math.ceil(high)];
    }

    release() {
        const {anchor, point} = this;
        if (!anchor)
            return;
        this.leave();
        if (this.isPanning)
            return;
        if (Math.abs(this.left(point.x) - this.left(anchor.x)) < 5)
            return this.zoom(4, point);
        this.down.show(...this.draggedRows(anchor));
        this.across.show(Math.min(anchor.x, point.x), Math.max(anchor.x, point.x));
        this.draw();
    }

    leave() {
        this.anchor = undefined;
        this.cursor.hidden = true;
        tip.hide();
    }

    /**
     * The wheel zooms with Ctrl, as a pinch does, and pans sideways. Else it scrolls the page.
     * @param {WheelEvent} event
     */
    scroll(event) {
        const {across} = this, shift = event.deltaX / this.width * across.length;
        if (!event.ctrlKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY))
            return;
        event.preventDefault();
        this.move(event);
        across.pan(shift);
        this.zoom(event.ctrlKey ? 2 ** clamp(-event.deltaY / 50, -1, 1) : 1, this.point);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const {across, down, point} = this, leap = event.shiftKey ? 16 : 1;
        const step = leap * (across.isWhole ? 1 : across.length / 100);
        /** @type {Record<string, [number, number]>} */
        const moves = {
            ArrowLeft: [-step, 0],
            ArrowRight: [step, 0],
            ArrowUp: [0, -leap],
            ArrowDown: [0, leap],
            Home: [-across.size, 0],
            End: [across.size, 0],
        };
        /** @type {Record<string, number>} */
        const zooms = {'+': 2, '=': 2, 'Enter': 2, '-': 0.5};
        if (event.key === 'Escape')
            return this.reset();
        if (!(event.key in moves || event.key in zooms))
            return;
        event.preventDefault();
        point.x = across.at(across.shareOf(point.x));
        point.y = down.at(down.shareOf(point.y));
        const [right, below] = moves[event.key] ?? [0, 0];
        point.x = clamp(point.x + right, 0, across.size * (1 - 1e-9));
        point.y = clamp(point.y + below, 0.5, down.size - 0.5);
        across.follow(point.x);
        down.follow(point.y);
        this.zoom(zooms[event.key] ?? 1, point);
        this.showCursor();
    }

    showCursor(scrolls = true) {
        const {across, down} = this;
        this.point = {
            x: across.at(across.shareOf(this.point.x)),
            y: down.at(down.shareOf(this.point.y))
        };
        const {x} = this.point, row = Math.floor(this.point.y), column = Math.floor(x);
        this.frame('cursor', across.isWhole ? [column, column + 1] : [x, x], [row, row + 1]);
        if (scrolls)
            this.cursor.scrollIntoView({block: 'nearest'});
        const {left, bottom} = this.cursor.getBoundingClientRect();
        tip.show(this.plot, left, bottom - 10, ...this.picture.describe(x, row));
    }

    /**
     * @param {string} className
     * @param {[number, number]} xs
     * @param {[number, number]} rows
     */
    frame(className, xs, [first, end]) {
        const left = this.left(Math.min(...xs)), top = this.top(first);
        this.cursor.className = className;
        this.cursor.hidden = false;
        place(this.cursor, {
            left: left - 1,
            top: top - 1,
            width: this.left(Math.max(...xs)) - left + 3,
            height: this.top(end) - top + 2,
        });
    }

    /**
     * A label beside the middle of a row.
     * @param {number} row
     * @param {...(Node | string)} content
     */
    beside(row, ...content) {
        return place(
            make('div', '', ...content), {top: (this.top(row) + this.top(row + 1)) / 2 - 1});
    }
}
