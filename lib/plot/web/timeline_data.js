// Looks up where a thread was, in the data from rp_timeline_json. The whole trace is 1 long.

/**
 * @typedef {object} Colouring
 * @property {number} depth
 * @property {number} others
 * @property {string} colours a digit for each path
 * @property {string[]} regions
 */

/**
 * @typedef {object} Outlier
 * @property {number} line
 * @property {number} path
 * @property {number} x
 * @property {number} width
 * @property {boolean} onLine whether its line shows its thread
 * @property {boolean} isCostly
 * @property {string} text
 */

/**
 * @typedef {object} TimelineData
 * @property {number} start in nanoseconds, like the length
 * @property {number} length
 * @property {number} busyFrom where all but the stray spans lie
 * @property {number} busyTo
 * @property {number} strayShare of the columns, before that and after
 * @property {boolean} hasGaps
 * @property {string[][]} lines the thread shown, then the first and last that it stands for
 * @property {[number, number][]} ranks the first and last of each line
 * @property {number[]} odd
 * @property {[number, string, number][]} paths the parent, the last frame, and whether it has spans
 * @property {number} depth
 * @property {Colouring[]} colourings
 * @property {Outlier[]} outliers
 * @property {string[]} spans the longest ones, by line
 * @property {string} critical
 * @property {string} messages
 * @property {boolean} hasAllMessages
 * @property {string} cells
 * @property {number} columns
 */

/** @typedef {{path: number, from: number, to: number}} Span */

/**
 * Undoes add_cells.
 * @param {string} text
 * @param {number} count
 * @returns {Uint16Array}
 */
function decodeCells(text, count) {
    const cells = new Uint16Array(count);
    let at = 0;
    const next = () =>
        DIGIT_VALUES[text.charCodeAt(at++)] * 64 + DIGIT_VALUES[text.charCodeAt(at++)];
    for (let filled = 0; at < text.length;) {
        const number = next();
        for (let run = number & 1 ? next() : 1; run > 0; run--)
            cells[filled++] = number >> 1;
    }
    return cells;
}

/**
 * Undoes add_spans for one line.
 * @param {string} text
 * @param {number} length of the trace
 * @returns {Span[]}
 */
function decodeSpans(text, length) {
    let start = 0;
    return decodeRows(text, 3).map(([path, after, duration]) => {
        start += after;
        return {path, from: start / length, to: (start + duration) / length};
    });
}

/**
 * The value at X of the line through the points that XS and YS give.
 * @type {(x: number, xs: number[], ys: number[]) => number}
 */
const interpolate = (x, xs, ys) => {
    const i = x < xs[1] ? 0 : x <= xs[2] ? 1 : 2;
    return ys[i] + (ys[i + 1] - ys[i]) * (x - xs[i]) / (xs[i + 1] - xs[i] || 1);
};

class Trace {
    /** @param {TimelineData} data */
    constructor(data) {
        const {columns, strayShare} = data;
        this.data = data;
        this.cells = decodeCells(data.cells, data.lines.length * columns);
        this.times = [0, data.busyFrom, data.busyTo, 1];
        this.edges = [0, strayShare * columns, (1 - strayShare) * columns, columns];
        /** @type {Span[][]} */
        this.spans = [];
    }

    /** @param {number} x */
    columnAt(x) {
        return clamp(Math.floor(interpolate(x, this.times, this.edges)), 0, this.data.columns - 1);
    }

    /** @param {number} column */
    startOf(column) {
        return interpolate(column, this.edges, this.times);
    }

    /** @param {number} x */
    cellWidthAt(x) {
        return this.startOf(this.columnAt(x) + 1) - this.startOf(this.columnAt(x));
    }

    /**
     * @param {number} line
     * @param {number} x
     */
    pathAt(line, x) {
        return this.cells[line * this.data.columns + this.columnAt(x)];
    }

    /**
     * PATH and its callers, the outermost first.
     * @param {number} path
     */
    chainOf(path) {
        const chain = [path];
        while ((path = this.data.paths[path][0]))
            chain.unshift(path);
        return chain;
    }

    /**
     * For each path, whether it is PATH or is called from it.
     * @param {number} path
     */
    within(path) {
        const isWithin = new Uint8Array(this.data.paths.length);
        this.data.paths.forEach(
            ([parent], i) => isWithin[i] = i === path ? 1 :
                parent                                ? isWithin[parent] :
                                                        0);
        return isWithin;
    }

    /**
     * The span of PATH at X, or within a cell of it, if the page has it.
     * @param {number} line
     * @param {number} x
     * @param {number} path
     */
    exactSpan(line, x, path) {
        const margin = this.cellWidthAt(x);
        const near =
            (this.spans[line] ??= decodeSpans(this.data.spans[line], this.data.length))
                .filter(
                    span => span.path === path && span.from <= x + margin && span.to >= x - margin);
        return near.find(span => span.from <= x && x < span.to) ?? near[0];
    }

    /**
     * The cells around X that are in PATH without a break.
     * @param {number} line
     * @param {number} x
     * @param {number} path
     * @returns {Span}
     */
    stayAt(line, x, path) {
        const {columns} = this.data, isWithin = this.within(path);
        const cells = this.cells.subarray(line * columns, (line + 1) * columns);
        let first = this.columnAt(x), end = first + 1;
        while (first > 0 && isWithin[cells[first - 1]])
            first--;
        while (end < columns && isWithin[cells[end]])
            end++;
        return {path, from: this.startOf(first), to: this.startOf(end)};
    }

    /**
     * The longest time for which any line is in PATH.
     * @param {number} path
     */
    longestStay(path) {
        const {cells, data: {columns, lines}} = this, isWithin = this.within(path);
        let longest = {line: -1, from: 0, to: 0}, most = 0;
        for (let line = 0; line < lines.length; line++)
            for (let column = 0, run = 0; column < columns; column++) {
                run = isWithin[cells[line * columns + column]] ? run + 1 : 0;
                if (run > most) {
                    most = run;
                    longest = {line, from: column + 1 - run, to: column + 1};
                }
            }
        return {line: longest.line, from: this.startOf(longest.from), to: this.startOf(longest.to)};
    }
}
