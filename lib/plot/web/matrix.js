// The traffic between ranks. Its data comes from rp_matrix_json.

/**
 * @typedef {object} MatrixData
 * @property {number} ranks
 * @property {number} perBin
 * @property {string} legendTitle
 * @property {string[]} legend
 * @property {string} cells the lightest first
 */

const MATRIX_SIDE = 480, LEAST_MATRIX_CELL = 3;

class Matrix {
    /**
     * @param {HTMLElement} section
     * @param {MatrixData} data
     */
    constructor(section, data) {
        const bins = Math.ceil(data.ranks / data.perBin);
        this.data = data;
        this.cells =
            decodeRows(data.cells, 5).map(([row, column, colour, bytes,
                                            messages]) => ({row, column, colour, bytes, messages}));
        this.chart = new Chart(
            section, this, new Extent(bins, 8, true), new Extent(bins, 8, true),
            Math.min(MATRIX_SIDE, 80 * Math.max(bins, 3)));
        place(this.chart.part('.left'), {width: roomFor([`sender ${data.ranks}`])});
        this.chart.part('.chart').style.setProperty('--side', `${this.chart.height}px`);
        for (const button of section.querySelectorAll('.pairs button'))
            button.addEventListener('click', () => {
                const [x, y] = ['data-receiver', 'data-sender'].map(
                    name => Math.floor(Number(button.getAttribute(name)) / data.perBin) + 0.5);
                this.chart.goTo({x, y}, true);
            });
        search.add(section, () => this.chart.rankMatches());
        drawLegend(section, 'imbalance', data);
        this.chart.start();
    }

    /**
     * A rank leads to the heaviest cell of its row.
     * @param {number} rank
     */
    locate(rank) {
        const row = Math.floor(rank / this.data.perBin);
        const column = this.cells.filter(cell => cell.row === row).pop()?.column ?? row;
        return rank < this.data.ranks ? {x: column + 0.5, y: row + 0.5} : undefined;
    }

    /** @param {CanvasRenderingContext2D} context */
    draw(context) {
        const {chart, data} = this, gap = chart.height / chart.down.length >= 8 ? 1 : 0;
        const palette = data.legend.map((_, i) => colourOf(`imbalance${i}`));
        for (const {row, column, colour} of this.cells) {
            if (column >= chart.across.high || row >= chart.down.high ||
                column < chart.across.low || row < chart.down.low)
                continue;
            const left = Math.min(Math.round(chart.left(column)), chart.width - LEAST_MATRIX_CELL);
            const top = Math.min(chart.top(row), chart.height - LEAST_MATRIX_CELL);
            context.fillStyle = palette[colour];
            context.fillRect(
                left, top,
                Math.max(Math.round(chart.left(column + 1)) - left - gap, LEAST_MATRIX_CELL),
                Math.max(chart.top(row + 1) - top - gap, LEAST_MATRIX_CELL));
        }
        this.drawAxes();
    }

    drawAxes() {
        const {chart, data: {perBin, ranks}} = this, {across, down} = chart;
        const columns = across.ticks(chart.width / (String(ranks).length * 8 + 24));
        chart.part('.left').replaceChildren(
            ...down.ticks(chart.height / 24)
                .map(row => chart.beside(row, `sender ${row * perBin}`)));
        chart.part('.axis').replaceChildren(...columns.map(
            column => place(
                make('span', '', String(column * perBin)), {left: chart.left(column + 0.5)})));
        chart.part('.shown').textContent =
            `${this.nameBins(down.low, down.high)} to ${this.nameBins(across.low, across.high)}`;
    }

    /**
     * @param {number} first
     * @param {number} end
     */
    nameBins(first, end = first + 1) {
        const {perBin, ranks} = this.data, low = first * perBin,
                       high = Math.min(end * perBin, ranks) - 1;
        return low === high ? `rank ${low}` : `ranks ${low}–${high}`;
    }

    /**
     * Cells that are smaller than they are drawn overlap. Then the pointer means the heaviest.
     * @param {number} x
     * @param {number} y
     * @returns {[string, string]}
     */
    describe(x, y) {
        const {chart, cells} = this, at = Math.floor(x);
        const reach = Math.floor(LEAST_MATRIX_CELL * chart.down.length / chart.height);
        const cell =
            cells
                .filter(
                    ({row, column}) => Math.abs(row - y) <= reach && Math.abs(column - at) <= reach)
                .pop();
        return [
            `${this.nameBins(cell?.row ?? y)} to ${this.nameBins(cell?.column ?? at)}`,
            cell ? `${formatBytes(cell.bytes)} in ${cell.messages.toLocaleString('en')} message${
                       cell.messages === 1 ? '' : 's'}` :
                   'no messages',
        ];
    }
}
