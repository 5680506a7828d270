// Ranks against paths. Its data comes from rp_heatmap_json.

/**
 * @typedef {object} HeatRow
 * @property {string} name
 * @property {number} median
 * @property {string} farthest the rank that is farthest from the median, if it is far
 * @property {string} host of that rank
 * @property {string} colours a digit for each column
 * @property {number[]} amounts
 * @property {number[]} offsets of the rank that is shown, from its column's first
 */

/**
 * @typedef {object} HeatmapData
 * @property {string} legendTitle
 * @property {string[]} legend
 * @property {number} slowWeight
 * @property {string} unit
 * @property {[number, number, string, string][]} columns the first and last rank, and their hosts
 * @property {HeatRow[]} rows
 */

const HEAT_PITCH = 26, LEAST_CELL_WIDTH = 3;

class Heatmap {
    /**
     * @param {HTMLElement} section
     * @param {HeatmapData} data
     */
    constructor(section, data) {
        const rows = data.rows.length;
        this.data = data;
        this.chart = new Chart(
            section, this, new Extent(data.columns.length, 8, true), new Extent(rows, rows, true),
            rows * HEAT_PITCH);
        place(this.chart.part('.left'), {width: roomFor(data.rows.map(row => row.name))});
        search.add(section, () => this.find());
        addEventListener('resize', () => this.makeRoom());
        this.makeRoom();
        drawLegend(section, 'difference', data);
        this.chart.start();
    }

    /** The figures at the right are never cut. */
    makeRoom() {
        const right = this.chart.part('.right'), {left} = right.getBoundingClientRect();
        this.drawLabels();
        const widths = [...right.children].map(label => label.getBoundingClientRect().right - left);
        place(right, {width: Math.max(...widths) + 2});
    }

    /** @returns {Match[]} */
    find() {
        const {chart, data} = this;
        chart.draw();
        return data.rows
            .flatMap(
                (row, y) => search.matchesLabel(row.name) ?
                    [/** @type {Match} */ (() => chart.pointAt(chart.point.x, y + 0.5))] :
                    [])
            .concat(chart.rankMatches());
    }

    /** @param {number} rank */
    locate(rank) {
        const column =
            this.data.columns.findIndex(([first, last]) => first <= rank && rank <= last);
        return column < 0 ? undefined : {x: column + 0.5};
    }

    /** How many columns share a cell, so that each is wide enough to see. */
    get merged() {
        return Math.ceil(this.chart.across.length * LEAST_CELL_WIDTH / this.chart.width);
    }

    /**
     * The columns of the cell that COLUMN is in, and the one that is farthest from the median.
     * @param {HeatRow} row
     * @param {number} column
     */
    cellAt({amounts, median}, column) {
        const {low, high} = this.chart.across, first = column - (column - low) % this.merged;
        const end = Math.min(first + this.merged, high);
        /** @param {number} i */
        const distance = i =>
            Math.max(this.data.slowWeight * (amounts[i] - median), median - amounts[i]);
        let farthest = first;
        for (let i = first; i < end; i++)
            if (distance(i) > distance(farthest))
                farthest = i;
        return {first, end, farthest};
    }

    /** @param {HeatRow} row */
    isDim(row) {
        return search.isForName && !search.matchesLabel(row.name);
    }

    /** @param {CanvasRenderingContext2D} context */
    draw(context) {
        const {chart, data} = this, {across} = chart,
                      gap = chart.width / across.length >= 8 ? 1 : 0;
        const palette = data.legend.map((_, i) => colourOf(`difference${i}`));
        data.rows.forEach((row, y) => {
            context.globalAlpha = this.isDim(row) ? 0.25 : 1;
            for (let column = across.low; column < across.high; column += this.merged) {
                const {end, farthest} = this.cellAt(row, column),
                            right = Math.round(chart.left(end));
                const left = Math.min(Math.round(chart.left(column)), right - LEAST_CELL_WIDTH + 1);
                context.fillStyle = palette[Number(row.colours[farthest])];
                context.fillRect(left, y * HEAT_PITCH, right - left - gap, HEAT_PITCH - 2);
            }
        });
        this.drawLabels();
        this.drawRanks();
        this.drawHosts();
    }

    drawLabels() {
        const {chart, data: {rows, unit}} = this;
        const names = rows.map((row, y) => chart.beside(y, make('bdi', '', row.name)));
        /** @param {HeatRow} row */
        const withHost = ({farthest, host}) =>
            farthest && host ? `${farthest} on ${host}` : farthest;
        const figures = rows.map(
            (row, y) => chart.beside(
                y, make('span', 'median', formatAmount(row.median, unit)),
                innerWidth < 1000 ? row.farthest : withHost(row)));
        rows.forEach((row, y) => {
            names[y].title = row.name;
            figures[y].title = withHost(row);
            names[y].className = figures[y].className = this.isDim(row) ? 'dim' : '';
        });
        const heading = make('div', 'note', make('span', 'median', 'median'), 'outlier');
        chart.part('.left').replaceChildren(...names);
        chart.part('.right').replaceChildren(place(heading, {top: -10}), ...figures);
    }

    drawRanks() {
        const {chart, data: {columns}} = this, {across} = chart, last = columns[across.high - 1][1];
        chart.part('.axis').replaceChildren(
            ...across.ticks(chart.width / (String(last).length * 8 + 24))
                .map(column => place(make('span', '', String(columns[column][0])), {
                         left: chart.left(column + 0.5)
                     })));
        chart.part('.shown').textContent = `ranks ${columns[across.low][0]} to ${last}`;
    }

    /** Brackets the columns of each host, where there is room. */
    drawHosts() {
        const {chart, data: {columns}} = this, {across} = chart, brackets = [];
        for (let first = across.low, end = first; first < across.high; first = end) {
            const host = columns[first][2];
            while (end < across.high && columns[end][2] === host)
                end++;
            const left = chart.left(first), width = chart.left(end) - left - 3;
            if (host && width > 36 && end - first < columns.length && columns[first][3] === host)
                brackets.push(place(make('span', '', host), {left, width}));
        }
        chart.part('.hosts').replaceChildren(...brackets);
    }

    /**
     * @param {number} x
     * @param {number} y
     * @returns {[string, string]}
     */
    describe(x, y) {
        const {rows, columns, unit} = this.data, row = rows[y];
        const {first, end, farthest} = this.cellAt(row, Math.floor(x));
        const [low, high, lowHost, highHost] = columns[farthest],
                                   rank = low + row.offsets[farthest];
        const host = rank === low || lowHost === highHost ? lowHost : rank === high ? highHost : '';
        const amount = row.amounts[farthest], from = columns[first][0], to = columns[end - 1][1];
        return [
            row.name,
            [
                `rank ${rank}${host && ` on ${host}`}: ${formatAmount(amount, unit)}`,
                `${formatAmount(Math.abs(amount - row.median), unit)} ${
                    amount < row.median ? 'below' : 'above'} ` +
                    `the median of ${formatAmount(row.median, unit)}`,
                to > from ? `the most unusual of ranks ${from} to ${to}` : '',
            ].filter(Boolean)
                .join('\n')
        ];
    }
}
