// Brings the sections that the page has to life.

/**
 * Makes a section's picture from its JSON, if there is such a section.
 * @template Data, Made
 * @param {string} id
 * @param {new (section: HTMLElement, data: Data) => Made} type
 * @returns {Made | undefined}
 */
function startSection(id, type) {
    const section = document.getElementById(id),
          json = document.querySelector(`#${id} script, #${id}-data`);
    return section && json ? new type(section, JSON.parse(json.textContent ?? '')) : undefined;
}

/** Names that stand in the page as text. Those in folded branches are brought to light. */
function searchText() {
    for (const element of document.querySelectorAll('.name')) {
        const isMatch =
            element.classList.toggle('match', search.matches(element.textContent ?? ''));
        for (let up = element.closest('details'); isMatch && up;
             up = up.parentElement?.closest('details') ?? null)
            up.open = true;
    }
    return [...document.querySelectorAll('#stacks .match, #verdict .match')].map(
        element => element.textContent ?? '');
}

function startSearch() {
    const {input} = search;
    search.listeners.push(searchText);
    input.addEventListener('input', () => search.run(input.value));
    input.addEventListener('keydown', event => {
        if (event.key === 'Escape')
            search.run('');
        else if (event.key === 'Enter')
            document.querySelector('.match')?.scrollIntoView({block: 'center'});
    });
    addEventListener('keydown', event => {
        if (event.key !== '/' || event.target === input || isBrowsersKey(event))
            return;
        event.preventDefault();
        input.select();
        input.focus();
    });
}

/** @param {Flame} flame */
function linkToBoxes(flame) {
    for (const button of document.querySelectorAll('[data-box]'))
        button.addEventListener('click', () => {
            const box = flame.boxes[Number(button.getAttribute('data-box'))];
            flame.zoom(box);
            box.element.focus();
        });
}

function startPage() {
    const flame = startSection('flame', Flame);
    if (flame)
        linkToBoxes(flame);
    startSection('change', Flame);
    startSection('timeline', Timeline);
    startSection('heatmap', Heatmap);
    for (const findings of document.querySelectorAll('div.findings'))
        if (findings instanceof HTMLElement)
            drawWaits(findings);
    startSearch();
    addEventListener('wheel', event => event.defaultPrevented || tip.hide(), {passive: true});
}

startPage();
