// The timeline. Its data comes from rp_timeline_json. Across the chart, the whole trace is 1.

/**
 * @typedef {object} Colouring
 * @property {number} depth
 * @property {number} others
 * @property {string} colours a digit for each path
 * @property {string[]} regions
 */

/**
 * @typedef {object} Mark
 * @property {number} line
 * @property {number} path
 * @property {number} x
 * @property {number} width
 * @property {boolean} onLine whether its line shows its thread
 * @property {string} text
 */

/**
 * @typedef {object} TimelineData
 * @property {number} start in nanoseconds, like the length
 * @property {number} length
 * @property {boolean} hasGaps
 * @property {string[][]} lines the thread shown, then the first and last that it stands for
 * @property {number[]} odd
 * @property {[number, string][]} paths the parent and the last frame
 * @property {number} depth
 * @property {Colouring[]} colourings
 * @property {Mark[]} marks
 * @property {string} cells
 * @property {number} columns
 */

// After the colours of regions come these. A search adds faded ones, from FADED on.
const OTHER_COLOUR = 8, FADED = 9, NO_COLOUR = 18;

const PIN_SIZE = 17;

/**
 * Undoes add_cells.
 * @param {string} text
 * @param {number} count
 * @returns {Uint16Array}
 */
function decodeCells(text, count) {
    const cells = new Uint16Array(count), values = new Uint8Array(128);
    [...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/'].forEach(
        (digit, value) => values[digit.charCodeAt(0)] = value);
    let at = 0;
    const next = () => values[text.charCodeAt(at++)] * 64 + values[text.charCodeAt(at++)];
    for (let filled = 0; at < text.length;) {
        const number = next();
        for (let run = number & 1 ? next() : 1; run > 0; run--)
            cells[filled++] = number >> 1;
    }
    return cells;
}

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
        this.cells = decodeCells(data.cells, lines * data.columns);
        this.colouring = data.colourings[0];
        this.colours = new Uint8Array(data.paths.length);
        const across = new Extent(1, Math.max(64 / data.columns, 10 / data.length), false);
        this.chart = new Chart(section, this, across, new Extent(lines, 32, true), height);
        this.makeRoom();
        this.listMarks();
        const select = pick(section, 'select', HTMLSelectElement);
        select.append(...data.colourings.map(({depth}) => new Option(String(depth))));
        select.value = String(data.depth);
        const recolour = () => this.colour(data.colourings[select.selectedIndex]);
        select.addEventListener('change', () => {
            recolour();
            this.chart.draw();
        });
        search.listeners.push(() => {
            this.colourPaths();
            this.chart.draw();
            return data.paths.slice(2).map(([, name]) => name).filter(name => search.matches(name));
        });
        recolour();
        this.chart.start();
    }

    makeRoom() {
        const {chart, data} = this;
        place(chart.part('.left'), {width: roomFor(data.lines.flat())});
        place(chart.part('.right'), {width: roomFor(data.odd.map(line => data.lines[line][0]))});
    }

    listMarks() {
        const {chart} = this;
        chart.part('.marks').append(...this.data.marks.map((mark, i) => {
            const button = make('button', 'name', make('span', 'pin', String(i + 1)), mark.text);
            button.addEventListener('click', () => {
                chart.across.show(mark.x - 2 * mark.width, mark.x + 3 * mark.width);
                chart.down.show(mark.line, mark.line + 1);
                chart.point = {x: mark.x + mark.width / 2, y: mark.line + 0.5};
                chart.draw();
                chart.plot.scrollIntoView({block: 'nearest'});
            });
            return make('li', '', button);
        }));
    }

    /** @param {Colouring} colouring */
    colour(colouring) {
        const {regions, others} = this.colouring = colouring;
        const entries = regions.map((name, i) => {
            const button = make('button', '', make('i', `swatch region${i}`), name);
            button.addEventListener(
                'click', () => search.run(search.input.value === name ? '' : name));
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
        this.data.paths.forEach(([parent, name], path) => {
            const colour = Number(this.colouring.colours[path]);
            matches[path] =
                !search.wanted || (path > 1 && (matches[parent] || search.matches(name)));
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
        const {width, height, down} = this.chart, image = context.createImageData(width, height);
        const pixels = new Uint32Array(image.data.buffer), palette = new Uint32Array(NO_COLOUR + 1);
        for (let i = 0; i < FADED; i++) {
            palette[i] = pixelOf(colourOf(`region${i}`), 255);
            palette[FADED + i] = pixelOf(colourOf(`region${i}`), 36);
        }
        for (let line = down.low; line < down.high; line++)
            this.drawLine(pixels, palette, line);
        context.putImageData(image, 0, 0);
        this.drawMarks(context);
        this.drawLabels();
        this.drawAxis();
    }

    /**
     * A pixel takes as many cells as the line is high, and stacks them as stack_cells does.
     * @param {Uint32Array} pixels
     * @param {Uint32Array} palette
     * @param {number} line
     */
    drawLine(pixels, palette, line) {
        const {cells, colours, chart: {across, width}, data: {columns}} = this;
        const [top, height] = this.extentOf(line), counts = new Uint16Array(palette.length);
        const seen = new Uint8Array(height);
        const first = (line + across.low) * columns,
              step = across.length * columns / width / height;
        for (let x = 0; x < width; x++) {
            let edges = 0;
            for (let i = 0; i < height; i++) {
                seen[i] = colours[cells[Math.floor(first + (x * height + i + 0.5) * step)]];
                edges += i > 0 && seen[i] !== seen[i - 1] ? 1 : 0;
            }
            for (let i = 0; i < height; i++)
                counts[seen[edges > 1 ? i : height >> 1]]++;
            for (let colour = 0, y = top + height; y > top && colour < counts.length; colour++)
                for (; counts[colour] > 0; counts[colour]--)
                    pixels[--y * width + x] = palette[colour];
        }
    }

    /** @param {Mark} mark */
    isInView({line, x, width}) {
        const {across, down} = this.chart;
        return line >= down.low && line < down.high && x + width >= across.low && x <= across.high;
    }

    /** @param {CanvasRenderingContext2D} context */
    drawMarks(context) {
        const {chart, data} = this, pins = chart.part('.pins');
        pins.replaceChildren();
        data.marks.forEach((mark, i) => {
            const left = chart.left(mark.x), width = chart.left(mark.x + mark.width) - left;
            const [top, height] = this.extentOf(mark.line);
            if (!this.isInView(mark))
                return;
            if ((width < 2 || mark.width * data.columns < 2 || !mark.onLine) &&
                this.colours[mark.path] < FADED) {
                context.fillStyle = colourOf(`region${this.colours[mark.path]}`);
                context.fillRect(
                    Math.min(Math.round(left), chart.width - 2), top,
                    Math.max(Math.round(width), 2), height);
            }
            pins.prepend(place(
                make('span', 'pin', String(i + 1)),
                {left: this.pinLeft(mark), top: top + height / 2}));
        });
    }

    /**
     * A pin stands on a wide span, and before a narrow one if there is room.
     * @param {Mark} mark
     */
    pinLeft(mark) {
        const {chart} = this, left = Math.max(chart.left(mark.x), 0);
        const right = Math.min(chart.left(mark.x + mark.width), chart.width);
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
        const cell = data.length / data.columns,
              isCoarse = across.length * data.columns < chart.width && cell > 1;
        chart.part('.shown').textContent =
            `${this.formatAt(across.low)} to ${this.formatAt(across.high)}` +
            (isCoarse ? `, sampled every ${formatAmount(cell / 1e9, '')}` : '');
    }

    /**
     * @param {number} x
     * @param {number} line
     * @returns {[string, string]}
     */
    describe(x, line) {
        const {chart, data} = this, [thread, first, last] = data.lines[line], frames = [];
        const mark = data.marks.find(
            mark => this.isInView(mark) && Math.abs(chart.top(mark.line) - chart.top(line)) < 9 &&
                Math.abs(chart.left(x) - this.pinLeft(mark) - PIN_SIZE / 2) < PIN_SIZE);
        let path = this.cells[line * data.columns + Math.floor(x * data.columns)];
        do
            frames.unshift(data.paths[path][1]);
        while ((path = data.paths[path][0]));
        const name = frames.pop() ?? '';
        if (frames.length > 6)
            frames.splice(1, frames.length - 5, '…');
        return [
            name,
            [
                frames.length ? `in ${frames.join(' › ')}` : '',
                `${thread} at ${this.formatAt(x)}`,
                first ? `the most unusual from ${first} to ${last}` : '',
                mark ? `(${data.marks.indexOf(mark) + 1}) ${mark.text}` : '',
            ].filter(Boolean)
                .join('\n')
        ];
    }
}
