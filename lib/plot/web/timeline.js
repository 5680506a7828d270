// Draws the timeline. Across the chart, the whole trace is 1.

// After the colours of regions come these. A search adds faded ones, from FADED on.
const OTHER_COLOUR = 8, FADED = 9, NO_COLOUR = 18;

const PIN_SIZE = 17;

/**
 * @param {string} colour like #0072b2
 * @param {number} alpha
 * @returns {number} as a pixel of an ImageData
 */
function pixelOf(colour, alpha) {
    const channels = [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));
    return new Uint32Array(Uint8Array.of(...channels, alpha).buffer)[0];
}

/**
 * @param {number} time in nanoseconds
 * @param {number} step the least difference that must show
 * @param {number} largest the time that decides the unit
 * @returns {string}
 */
function formatTime(time, step, largest) {
    const unit = clamp(Math.floor(Math.log10(largest) / 3), 0, 3), size = 1000 ** unit;
    const decimals = clamp(Math.ceil(-Math.log10(step / size) - 1e-9), 0, 3 * unit);
    return `${(time / size).toFixed(decimals)} ${['ns', 'µs', 'ms', 's'][unit]}`;
}

class Timeline {
    /**
     * @param {HTMLElement} section
     * @param {TimelineData} data
     */
    constructor(section, data) {
        const lines = data.lines.length, height = Math.max(Math.min(38 * lines, 512), lines);
        this.data = data;
        this.trace = new Trace(data);
        this.colouring = data.colourings[0];
        this.colours = new Uint8Array(data.paths.length);
        const cell = this.trace.cellWidthAt((data.busyFrom + data.busyTo) / 2);
        const across = new Extent(1, Math.max(64 * cell, 10 / data.length), false);
        this.chart = new Chart(section, this, across, new Extent(lines, 32, true), height);
        this.chart.home = {low: data.busyFrom, high: data.busyTo};
        this.overlay = new WaitsOverlay(this.chart, data);
        this.makeRoom();
        this.listOutliers();
        const select = pick(section, 'select', HTMLSelectElement);
        select.append(...data.colourings.map(
            ({depth}) => new Option(String(depth || 'innermost'), String(depth))));
        select.value = String(data.depth);
        const recolour = () => this.colour(data.colourings[select.selectedIndex]);
        select.addEventListener('change', () => {
            recolour();
            this.chart.draw();
        });
        search.add(section, () => this.find());
        recolour();
        this.chart.start();
    }

    makeRoom() {
        const {chart, data} = this;
        place(chart.part('.left'), {width: roomFor(data.lines.flat())});
        place(chart.part('.right'), {width: roomFor(data.odd.map(line => data.lines[line][0]))});
    }

    /** Only those that cost the run time are numbered. They come first. */
    listOutliers() {
        const {chart} = this;
        this.data.outliers.forEach((outlier, i) => {
            const pin = outlier.isCostly ? make('span', 'pin', String(i + 1)) : '';
            const button = make('button', 'name', pin, outlier.text);
            button.addEventListener(
                'click', () => this.visit(outlier.line, outlier.x, outlier.x + outlier.width));
            chart.part(outlier.isCostly ? '.outliers' : '.minor .outliers')
                .append(make('li', '', button));
            chart.part('.minor').hidden = outlier.isCostly;
        });
    }

    /**
     * Zooms to a part of a line.
     * @param {number} line
     * @param {number} from
     * @param {number} to
     */
    visit(line, from, to) {
        const {chart} = this;
        chart.across.show(from - 2 * (to - from), to + 2 * (to - from));
        chart.down.show(line, line + 1);
        chart.pointAt((from + to) / 2, line + 0.5);
    }

    /** @param {number} path */
    isMatch(path) {
        const {paths} = this.data;
        return path > 1 &&
            search.matchesPath(path, i => paths[i][1], i => paths[i][0] || undefined);
    }

    /**
     * Each path that matches leads to its longest stay, or to its outlier.
     * @returns {Match[]}
     */
    find() {
        const {chart, data} = this;
        this.colourPaths();
        chart.draw();
        /** @type {(path: number) => Match} */
        const matchOf = path => () => {
            const {line, from, to} = this.trace.longestStay(path),
                               isWithin = this.trace.within(path);
            const outlier = data.outliers.find(outlier => isWithin[outlier.path]);
            if (line >= 0)
                this.visit(line, from, to);
            else if (outlier)
                this.visit(outlier.line, outlier.x, outlier.x + outlier.width);
        };
        return [...data.paths.keys()]
            .filter(path => this.isMatch(path))
            .map(matchOf)
            .concat(chart.rankMatches());
    }

    /** @param {number} rank */
    locate(rank) {
        const line = this.data.ranks.findIndex(([first, last]) => first <= rank && rank <= last);
        return line < 0 ? undefined : {y: line + 0.5};
    }

    /** @param {Colouring} colouring */
    colour(colouring) {
        const {regions, others} = this.colouring = colouring;
        const entries = regions.map((name, i) => {
            const button = make('button', '', make('i', `swatch region${i}`), name);
            button.title = name;
            button.addEventListener('click', () => {
                button.focus({preventScroll: true});
                search.run(search.input.value === `"${name}"` ? '' : `"${name}"`);
            });
            return button;
        });
        if (others)
            entries.push(make(
                'span', '', make('i', `swatch region${OTHER_COLOUR}`),
                `${others} other${others > 1 ? 's' : ''}`));
        if (this.data.hasGaps)
            entries.push(make('span', '', make('i', 'swatch empty'), this.data.paths[0][1]));
        this.chart.part('.legend').replaceChildren(...entries);
        this.colourPaths();
    }

    /** A path keeps its colour in a search if any of its frames matches. */
    colourPaths() {
        /** @type {boolean[]} */
        const matches = [];
        this.data.paths.forEach(([parent], path) => {
            const colour = Number(this.colouring.colours[path]);
            matches[path] =
                !search.isForName || (path > 1 && matches[parent]) || this.isMatch(path);
            this.colours[path] = colour > OTHER_COLOUR ? NO_COLOUR :
                matches[path]                          ? colour :
                                                         FADED + colour;
        });
    }

    /**
     * The top and the height of a line, less the gap under it.
     * @param {number} line
     * @returns {[number, number]}
     */
    extentOf(line) {
        const {chart} = this, pitch = chart.height / chart.down.length, top = chart.top(line);
        return [top, chart.top(line + 1) - top - (pitch >= 16 ? 2 : pitch >= 6 ? 1 : 0)];
    }

    /** @param {CanvasRenderingContext2D} context */
    draw(context) {
        const {width, height, across, down} = this.chart,
                                      image = context.createImageData(width, height);
        const pixels = new Uint32Array(image.data.buffer), palette = new Uint32Array(NO_COLOUR + 1);
        for (let i = 0; i < FADED; i++) {
            palette[i] = pixelOf(colourOf(`region${i}`), 255);
            palette[FADED + i] = pixelOf(colourOf(`region${i}`), 36);
        }
        /** @type {Int32Array[]} by the height of a line */
        const columns = [];
        for (let line = down.low; line < down.high; line++) {
            const rows = this.extentOf(line)[1];
            columns[rows] ??=
                new Int32Array(width * rows)
                    .map((_, i) => this.trace.columnAt(across.at((i + 0.5) / width / rows)));
            this.drawLine(pixels, palette, line, columns[rows]);
        }
        context.putImageData(image, 0, 0);
        this.drawOutliers(context);
        this.overlay.draw(context);
        this.drawLabels();
        this.drawAxis();
    }

    /**
     * A pixel takes as many cells as the line is high, and stacks them as stack_cells does.
     * @param {Uint32Array} pixels
     * @param {Uint32Array} palette
     * @param {number} line
     * @param {Int32Array} columns those that the pixels take
     */
    drawLine(pixels, palette, line, columns) {
        const {trace: {cells}, colours, chart: {width}} = this, first = line * this.data.columns;
        const [top, height] = this.extentOf(line), counts = new Uint16Array(palette.length);
        const seen = new Uint8Array(height);
        for (let x = 0; x < width; x++) {
            let edges = 0;
            for (let i = 0; i < height; i++) {
                seen[i] = colours[cells[first + columns[x * height + i]]];
                edges += i > 0 && seen[i] !== seen[i - 1] ? 1 : 0;
            }
            for (let i = 0; i < height; i++)
                counts[seen[edges > 1 ? i : height >> 1]]++;
            for (let colour = 0, y = top + height; y > top && colour < counts.length; colour++)
                for (; counts[colour] > 0; counts[colour]--)
                    pixels[--y * width + x] = palette[colour];
        }
    }

    /** @param {Outlier} outlier */
    isInView({line, x, width}) {
        const {across, down} = this.chart;
        return line >= down.low && line < down.high && x + width >= across.low && x <= across.high;
    }

    /** @param {CanvasRenderingContext2D} context */
    drawOutliers(context) {
        const {chart, data} = this, pins = chart.part('.pins');
        pins.replaceChildren();
        data.outliers.forEach((outlier, i) => {
            const left = chart.left(outlier.x),
                  width = chart.left(outlier.x + outlier.width) - left;
            const [top, height] = this.extentOf(outlier.line);
            if (!this.isInView(outlier))
                return;
            if ((width < 2 || outlier.width < 2 * this.trace.cellWidthAt(outlier.x) ||
                 !outlier.onLine) &&
                this.colours[outlier.path] < FADED) {
                context.fillStyle = colourOf(`region${this.colours[outlier.path]}`);
                context.fillRect(
                    Math.min(Math.round(left), chart.width - 2), top,
                    Math.max(Math.round(width), 2), height);
            }
            if (outlier.isCostly)
                pins.prepend(place(
                    make('span', 'pin', String(i + 1)),
                    {left: this.pinLeft(outlier), top: top + height / 2}));
        });
    }

    /**
     * A pin stands on a wide span, and before a narrow one if there is room.
     * @param {Outlier} outlier
     */
    pinLeft(outlier) {
        const {chart} = this, left = Math.max(chart.left(outlier.x), 0);
        const right = Math.min(chart.left(outlier.x + outlier.width), chart.width);
        if (right - left > 2 * PIN_SIZE)
            return (left + right - PIN_SIZE) / 2;
        return left > PIN_SIZE ? left - PIN_SIZE : right + 2;
    }

    drawLabels() {
        const {chart, data: {lines, odd}} = this, {down} = chart,
                                    pitch = chart.height / down.length;
        const every = pitch >= 14 ? 1 : 2 ** Math.ceil(Math.log2(28 / pitch)), labels = [];
        for (let line = Math.ceil(down.low / every) * every; line < down.high; line += every)
            labels.push(
                chart.beside(line, every > 1 ? lines[line][1] ?? lines[line][0] : lines[line][0]));
        chart.part('.left').replaceChildren(...labels);
        chart.part('.right').replaceChildren(
            ...odd.filter(line => line >= down.low && line < down.high)
                .map(line => chart.beside(line, `◂ ${lines[line][0]}`)));
    }

    /** @param {number} x */
    timeAt(x) {
        return this.data.start + x * this.data.length;
    }

    /** @param {number} x */
    formatAt(x) {
        const {across} = this.chart;
        return formatTime(
            this.timeAt(x), across.length * this.data.length / 500, this.timeAt(across.high));
    }

    drawAxis() {
        const {chart, data} = this, {across} = chart, first = this.timeAt(across.low),
                      last = this.timeAt(across.high);
        const least = Math.max((last - first) * 100 / chart.width, 1),
              power = 10 ** Math.floor(Math.log10(least));
        const step = power * ([1, 2, 5].find(digit => digit * power >= least) ?? 10), ticks = [];
        for (let i = Math.ceil(first / step); i * step <= last; i++)
            ticks.push(place(
                make('span', '', formatTime(i * step, step, last)),
                {left: chart.left((i * step - data.start) / data.length)}));
        chart.part('.axis').replaceChildren(...ticks);
        const cell = this.trace.cellWidthAt(across.at(0.5)) * data.length,
              isCoarse = (last - first) / cell < chart.width && cell > 1;
        chart.part('.shown').textContent =
            `${this.formatAt(across.low)} to ${this.formatAt(across.high)}` +
            (isCoarse ? `, drawn in steps of ${formatAmount(cell / 1e9, '')}` : '') +
            this.overlay.note;
    }

    /** @param {Span} span */
    formatSpan({from, to}) {
        const length = (to - from) * this.data.length;
        /** @param {number} x */
        const format = x => formatTime(this.timeAt(x), length / 100, this.timeAt(to));
        return `${format(from)} to ${format(to)}, ${formatAmount(length / 1e9, '')} long`;
    }

    /**
     * When the span of PATH at X starts and ends, as far as the page and the zoom can tell.
     * @param {number} line
     * @param {number} x
     * @param {number} path
     */
    describeSpan(line, x, path) {
        const {trace, chart} = this, exact = trace.exactSpan(line, x, path);
        const span = exact ?? trace.stayAt(line, x, path), hasSpans = this.data.paths[path][2];
        if (chart.left(span.to) - chart.left(span.from) < 1)
            return 'merged with others at this zoom';
        if (exact)
            return this.formatSpan(span);
        if (hasSpans && span.to - span.from < 2.5 * trace.cellWidthAt(x))
            return 'merged with others: too short for this page; trace-select can cut out this time';
        return `about ${this.formatSpan(span)}` +
            (hasSpans     ? '; spans in a row are merged' :
                 path > 1 ? ', from samples' :
                            '');
    }

    /**
     * The outlier under the pointer, or whose pin is.
     * @param {number} x
     * @param {number} line
     */
    outlierAt(x, line) {
        const {chart} = this;
        return this.data.outliers.find(
            outlier => this.isInView(outlier) &&
                Math.abs(chart.top(outlier.line) - chart.top(line)) < 9 &&
                (outlier.isCostly ?
                     Math.abs(chart.left(x) - this.pinLeft(outlier) - PIN_SIZE / 2) < PIN_SIZE :
                     Math.abs(chart.left(x) - chart.left(outlier.x + outlier.width / 2)) < 4));
    }

    /**
     * @param {number} x
     * @param {number} line
     * @returns {[string, string]}
     */
    describe(x, line) {
        const {trace, data} = this, [thread, first, last] = data.lines[line];
        const path = trace.pathAt(line, x), chain = trace.chainOf(path),
              outlier = this.outlierAt(x, line);
        const coloured = chain[this.colouring.depth - 1] ?? path;
        const frames = chain.slice(0, -1).map(caller => data.paths[caller][1]);
        if (frames.length > 6)
            frames.splice(1, frames.length - 5, '…');
        return [
            data.paths[path][1],
            [
                frames.length ? `in ${frames.join(' › ')}` : '',
                `${thread} at ${this.formatAt(x)}`,
                this.describeSpan(line, x, path),
                coloured === path ?
                    '' :
                    `${data.paths[coloured][1]}: ${this.describeSpan(line, x, coloured)}`,
                ...this.overlay.describe(x, line),
                first ? `the most unusual from ${first} to ${last}` : '',
                outlier?.isCostly ? `(${data.outliers.indexOf(outlier) + 1}) ${outlier.text}` :
                                    outlier?.text,
            ].filter(Boolean)
                .join('\n')
        ];
    }
}
