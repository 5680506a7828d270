// The call tree, and what changed. Its data comes from rp_flame_json.

/**
 * A box is its parent, x, width, colour, name, figure and details.
 * @typedef {object} FlameData
 * @property {string} scale
 * @property {string} legendTitle
 * @property {string[]} legend
 * @property {[number, number, number, number, string, string, string][]} boxes
 */

/**
 * @typedef {object} Box
 * @property {Box | undefined} parent
 * @property {number} depth
 * @property {number} x
 * @property {number} width
 * @property {number} colour
 * @property {string} name
 * @property {string} figure
 * @property {string} details
 * @property {HTMLElement} element
 * @property {boolean} shown
 * @property {boolean} isMatch
 */

const BOX_PITCH = 25;

class Flame {
    /**
     * @param {HTMLElement} section
     * @param {FlameData} data
     */
    constructor(section, data) {
        this.element = pick(section, '.flame', HTMLElement);
        this.resetButton = pick(section, '.reset', HTMLElement);
        this.scale = data.scale;
        /** @type {Box[]} */
        this.boxes = [];
        for (const [index, x, width, colour, name, figure, details] of data.boxes) {
            const parent = this.boxes.at(index), depth = parent ? parent.depth + 1 : 0;
            const element = make('div', '');
            this.boxes.push({
                parent,
                depth,
                x,
                width,
                colour,
                name,
                figure,
                details,
                element,
                shown: false,
                isMatch: false
            });
        }
        this.top = this.current = this.boxes[0];
        this.boxes.forEach(box => this.listen(box));
        listenToKeys(section, event => this.press(event));
        for (const button of document.querySelectorAll('[data-box]'))
            if ((button.closest('#change') ?? document.getElementById('flame')) === section)
                button.addEventListener(
                    'click', () => this.open(Number(button.getAttribute('data-box'))));
        this.element.addEventListener('pointerleave', () => tip.followsPointer && tip.hide());
        this.resetButton.addEventListener('click', () => this.zoom(this.boxes[0]));
        search.add(section, () => this.find());
        drawLegend(section, data.scale, data);
        keepDrawn(this.element, () => this.draw());
    }

    /** @param {number} index */
    open(index) {
        this.zoom(this.boxes[index]);
        this.boxes[index].element.focus();
    }

    /** @returns {Match[]} */
    find() {
        for (const box of this.boxes)
            box.isMatch = search.matchesPath(box, box => box.name, box => box.parent) ||
                (search.wanted.includes('::') &&
                 search.matchesName(box.details));  // has the full name
        this.draw();
        return this.boxes.filter(box => box.isMatch).map(box => () => {
            if (!box.shown)
                this.top = this.boxes[0];
            this.current = box;
            this.draw();
            box.element.classList.add('current');
            this.describe(box);
        });
    }

    /** @param {Box} box */
    listen(box) {
        const {element} = box;
        element.setAttribute('role', 'treeitem');
        element.setAttribute('aria-level', String(box.depth + 1));
        element.setAttribute('aria-label', box.name);
        element.addEventListener('click', () => this.zoom(box));
        element.addEventListener(
            'pointermove', event => tip.showAtPointer(element, event, [box.name, box.details]));
        element.addEventListener('blur', () => tip.hide());
        element.addEventListener(
            'focus', () => element.matches(':focus-visible') && this.describe(box));
    }

    /** @param {Box} box */
    describe(box) {
        box.element.scrollIntoView({block: 'nearest'});
        const {left, bottom} = box.element.getBoundingClientRect();
        tip.show(box.element, left, bottom - 12, box.name, box.details);
    }

    /**
     * Gives BOX the whole width.
     * @param {Box} box
     */
    zoom(box) {
        const hadFocus = this.element.contains(document.activeElement);
        this.top = this.current = box;
        this.draw();
        if (hadFocus)
            box.element.focus();
    }

    /** The top box, its callers, and what is under it and wide enough to see. */
    choose() {
        const above = new Set();
        for (let box = this.top.parent; box; box = box.parent)
            above.add(box);
        const under = new Set([this.top]);
        for (const box of this.boxes) {
            if (box.parent && under.has(box.parent))
                under.add(box);
            box.shown = above.has(box) || box === this.top ||
                (under.has(box) && (box.width > this.top.width / 4000 || box.isMatch));
        }
        return this.boxes.filter(box => box.shown);
    }

    draw() {
        const shown = this.choose(), {top} = this;
        const depth = Math.max(...shown.map(box => box.depth));
        this.element.replaceChildren(place(make('div', ''), {height: (depth + 1) * BOX_PITCH}));
        const all = this.element.clientWidth, scale = all / (top.width || 1);
        if (!this.current.shown)
            this.current = top;
        for (const box of shown) {
            const isWhole = box.depth <= top.depth;
            this.drawBox(
                box, isWhole ? 0 : (box.x - top.x) * scale, isWhole ? all : box.width * scale);
        }
        this.element.append(...shown.map(box => box.element));
        this.resetButton.ariaDisabled = String(!top.parent);
    }

    /**
     * @param {Box} box
     * @param {number} left
     * @param {number} width
     */
    drawBox(box, left, width) {
        const {element, isMatch} = box;
        const label = `${box.name} · ${box.figure}`;
        element.className = `box ${this.scale}${box.colour}`;
        element.classList.toggle('roomy', width > 3);
        element.classList.toggle('above', box.depth < this.top.depth);
        element.classList.toggle('match', isMatch);
        element.classList.toggle('dim', search.isForName && !isMatch);
        element.textContent = width < 28 ? '' : width > label.length * 7.5 + 12 ? label : box.name;
        element.tabIndex = box === this.current ? 0 : -1;
        place(element, {left, top: box.depth * BOX_PITCH, width: Math.max(width, isMatch ? 3 : 1)});
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const {current} = this,
              row = this.boxes.filter(box => box.shown && box.depth === current.depth);
        /** @type {Record<string, Box | undefined>} */
        const moves = {
            ArrowUp: current.parent,
            ArrowDown: this.boxes.find(box => box.shown && box.parent === current),
            ArrowLeft: row[row.indexOf(current) - 1],
            ArrowRight: row[row.indexOf(current) + 1],
        };
        if (event.key === 'Enter' || event.key === ' ')
            this.zoom(current);
        else if (event.key === 'Escape')
            this.zoom(this.boxes[0]);
        else if (event.key in moves)
            this.current = moves[event.key] ?? current;
        else
            return;
        event.preventDefault();
        current.element.tabIndex = -1;
        this.current.element.tabIndex = 0;
        this.current.element.focus();
        this.describe(this.current);
    }
}
