// The search field: what matches, and stepping from match to match.

/** @typedef {() => unknown} Match brings one match into view */

const search = {
    input: pick(document, '#search', HTMLInputElement),

    wanted: '',  // in lower case, and without the quotes that make it exact
    isExact: false,
    isForName: false,
    rank: -1,
    /** @type {string[]} the frames, if it reads as a path */
    frames: [],

    /** @type {{section: Element, find: () => Match[]}[]} */
    finders: [],
    /** @type {Match[]} */
    matches: [],
    current: -1,

    /**
     * FIND marks the matches in SECTION, and returns them.
     * @param {Element} section
     * @param {() => Match[]} find
     */
    add(section, find) {
        this.finders.push({section, find});
    },

    /**
     * An exact name also matches with any place after it.
     * @param {string} name
     * @param {string} wanted
     */
    has(name, wanted) {
        const text = name.toLowerCase().replace(/ \(own\)$/, '');
        return this.isExact ? text === wanted || text.startsWith(`${wanted} at `) ||
                text.startsWith(`${wanted} in `) :
                              text.includes(wanted);
    },

    /** @param {string} name */
    matchesName(name) {
        return this.isForName && this.has(name, this.wanted);
    },

    /**
     * Whether NODE's name matches, or the end of its path.
     * @template Node
     * @param {Node} node
     * @param {(node: Node) => string} nameOf
     * @param {(node: Node) => Node | undefined} parentOf
     */
    matchesPath(node, nameOf, parentOf) {
        /** @type {Node | undefined} */
        let at = node, left = this.frames.length;
        for (; left > 0 && at !== undefined && this.has(nameOf(at), this.frames[left - 1]); left--)
            at = parentOf(at);
        return (this.frames.length > 0 && left === 0) || this.matchesName(nameOf(node));
    },

    /**
     * Whether any part of a label like "step › halo" matches.
     * @param {string} label
     */
    matchesLabel(label) {
        const names = label.split(' › ');
        return names.some(
            (_, last) => this.matchesPath(last, i => names[i], i => i > 0 ? i - 1 : undefined));
    },

    /** @param {string} text */
    parse(text) {
        const words = text.trim().toLowerCase(), quoted = /^"(.+)"$/.exec(words);
        this.isExact = quoted !== null;
        this.wanted = (quoted?.[1] ?? words).replace(/ \(own\)$/, '');
        this.rank = Number(/^rank[ =]*(\d+)$/.exec(words)?.[1] ?? -1);
        this.isForName = this.wanted !== '' && this.rank < 0;
        const frames = this.wanted.split(/\s*[›;/]\s*|\s+>\s*/);
        this.frames =
            frames.length > 1 ? frames.filter(frame => frame && !/^(…|\.\.\.)$/.test(frame)) : [];
    },

    /**
     * Marks the matches everywhere, without moving.
     * @param {string} text
     */
    run(text) {
        const sections = [...document.querySelectorAll('section')];
        if (this.input.value !== text)
            this.input.value = text;
        this.parse(text);
        this.matches = sections.flatMap(
            section =>
                this.finders.flatMap(finder => finder.section === section ? finder.find() : []));
        this.select(-1);
    },

    /** @param {number} index or -1 for none */
    select(index) {
        const count = this.matches.length;
        this.current = index;
        tip.hide();
        for (const element of document.querySelectorAll('.current'))
            element.classList.remove('current');
        pick(document, '#found', HTMLElement).textContent = !this.wanted ? '' :
            index >= 0 ? `${index + 1} of ${count}` :
                         `${count || 'no'} ${count === 1 ? 'match' : 'matches'}`;
        this.matches[index]?.();
    },

    /** @param {number} direction 1 or -1 */
    step(direction) {
        const count = this.matches.length,
              from = this.current < 0 && direction < 0 ? 0 : this.current;
        if (count)
            this.select((from + direction + count) % count);
    },

    start() {
        const {input} = this;
        input.addEventListener('input', () => {
            this.run(input.value);
            if (this.isForName)  // A rank's number may not be complete yet.
                this.step(1);
        });
        input.addEventListener('keydown', event => {
            if (event.key === 'Escape')
                this.run('');
            else if (event.key === 'Enter')
                this.step(event.shiftKey ? -1 : 1);
        });
        pick(document, '#next', HTMLElement).addEventListener('click', () => this.step(1));
        pick(document, '#previous', HTMLElement).addEventListener('click', () => this.step(-1));
        addEventListener('keydown', event => {
            if (event.key !== '/' || event.target === input || isBrowsersKey(event))
                return;
            event.preventDefault();
            input.select();
            input.focus({preventScroll: true});
        });
    },
};
