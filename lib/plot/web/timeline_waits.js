// Draws the critical path and the messages over the timeline.

// With less room, in pixels, arrows and steps from rank to rank would hide what is under them.
const AREA_OF_AN_ARROW = 1500, WIDTH_OF_A_STEP = 12;

class WaitsOverlay {
    /**
     * @param {Chart} chart
     * @param {TimelineData} data
     */
    constructor(chart, data) {
        this.chart = chart;
        this.data = data;
        this.segments = decodeRows(data.critical, 3)
                            .map(
                                ([line, start, end]) =>
                                    ({line, from: start / data.length, to: end / data.length}));
        this.messages =
            decodeRows(data.messages, 8)
                .map(([sender, receiver, fromLine, toLine, start, end, bytes, waited]) => ({
                         sender,
                         receiver,
                         fromLine,
                         toLine,
                         bytes,
                         waited,
                         from: start / data.length,
                         to: end / data.length
                     }));
        /** @type {typeof this.messages} */
        this.arrows = [];
        this.showsPath = this.startSwitch('.critical', this.segments.length > 0);
        this.showsMessages = this.startSwitch('.messages', this.messages.length > 0);
        this.note = '';
    }

    /**
     * @param {string} selector
     * @param {boolean} isOn
     */
    startSwitch(selector, isOn) {
        const box = pick(this.chart.section, `${selector} input`, HTMLInputElement);
        this.chart.part(selector).hidden = !isOn;
        box.checked = isOn;
        box.addEventListener('change', () => this.chart.draw());
        return box;
    }

    /** @param {number} line */
    middleOf(line) {
        return (this.chart.top(line) + this.chart.top(line + 1)) / 2;
    }

    /**
     * Strokes the present path with an edge, so that it shows on any colour.
     * @param {CanvasRenderingContext2D} context
     * @param {string} colour
     * @param {number} width
     */
    stroke(context, colour, width) {
        context.lineJoin = 'round';
        context.strokeStyle = colourOf('card');
        context.lineWidth = width + 2;
        context.stroke();
        context.strokeStyle = colourOf(colour);
        context.lineWidth = width;
        context.stroke();
    }

    /** @param {CanvasRenderingContext2D} context */
    draw(context) {
        const {across} = this.chart;
        /** @param {{from: number, to: number}} item */
        const isInView = ({from, to}) =>
            Math.max(from, to) >= across.low && Math.min(from, to) <= across.high;
        this.note = '';
        if (this.showsPath.checked)
            this.drawPath(context, this.segments.filter(isInView));
        this.drawMessages(
            context, this.showsMessages.checked ? this.messages.filter(isInView) : []);
    }

    /**
     * Where the steps from rank to rank would fill the picture, only the longer stays are drawn.
     * @param {CanvasRenderingContext2D} context
     * @param {typeof this.segments} segments
     */
    drawPath(context, segments) {
        const {chart} = this,
              places = new Set(segments.map(({from}) => Math.round(chart.left(from) / 3)));
        const hasSteps = places.size < chart.width / WIDTH_OF_A_STEP;
        context.beginPath();
        for (const {line, from, to} of segments) {
            const left = Math.max(chart.left(from), -9), y = this.middleOf(line);
            if (!hasSteps && chart.left(to) - left < WIDTH_OF_A_STEP)
                continue;
            if (hasSteps)
                context.lineTo(left, y);
            else
                context.moveTo(left, y);
            context.lineTo(Math.min(chart.left(to), chart.width + 9), y);
        }
        this.stroke(context, 'critical', 3);
        this.note += hasSteps ? '' : '; zoom in to see all of the critical path';
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {typeof this.messages} messages the longest wait first
     */
    drawMessages(context, messages) {
        const {chart, data} = this, {down} = chart;
        const inView = messages.filter(
            ({fromLine, toLine}) => [fromLine, toLine].some(
                line => line >= down.low && line < down.high));
        const room = chart.width * chart.height / AREA_OF_AN_ARROW,
              isCrowded = inView.length > room;
        const isZoomed = chart.across.length < (chart.home.high - chart.home.low) / 3;
        this.arrows = isCrowded ? inView.slice(0, isZoomed ? room / 2 : 0) : inView;
        if (isCrowded && !isZoomed)
            this.note += '; zoom in to see messages';
        else if (isCrowded || (this.showsMessages.checked && !data.hasAllMessages))
            this.note += '; only the messages with the longest waits';
        context.beginPath();
        for (const arrow of this.arrows) {
            const [x0, y0, x1, y1] = this.endsOf(arrow), angle = Math.atan2(y1 - y0, x1 - x0);
            context.moveTo(x0, y0);
            context.lineTo(x1, y1);
            for (const turn of [-0.45, 0.45]) {
                context.moveTo(x1, y1);
                context.lineTo(x1 - 7 * Math.cos(angle + turn), y1 - 7 * Math.sin(angle + turn));
            }
        }
        context.globalAlpha = 0.8;
        this.stroke(context, 'ink', 1);
        context.globalAlpha = 1;
    }

    /** @param {typeof this.messages[0]} arrow */
    endsOf({from, fromLine, to, toLine}) {
        return [
            this.chart.left(from), this.middleOf(fromLine), this.chart.left(to),
            this.middleOf(toLine)
        ];
    }

    /** The arrow that is nearest to the chart's point, if it is within a few pixels. */
    nearestArrow() {
        const {chart} = this, x = chart.left(chart.point.x),
              y = chart.down.shareOf(chart.point.y) * chart.height;
        let nearest, least = 6;
        for (const arrow of this.arrows) {
            const [x0, y0, x1, y1] = this.endsOf(arrow), dx = x1 - x0, dy = y1 - y0;
            const along = clamp(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0, 1);
            const distance = Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
            if (distance < least)
                [nearest, least] = [arrow, distance];
        }
        return nearest;
    }

    /**
     * Lines for the tooltip.
     * @param {number} x
     * @param {number} line
     */
    describe(x, line) {
        const arrow = this.nearestArrow();
        const isCritical = this.segments.some(
            segment => segment.line === line && segment.from <= x && x < segment.to);
        return [
            isCritical ? 'on the critical path' : '',
            arrow ? `message of ${formatBytes(arrow.bytes)} from rank ${arrow.sender} to rank ${
                        arrow.receiver}` +
                    (arrow.waited ?
                         `, which waited ${formatAmount(arrow.waited / 1e9, '')} for the send` :
                         '') :
                    '',
        ];
    }
}
