// Starts the sections that the page has.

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

/**
 * Finds the names that stand in SECTION as text, and opens the branches that hide them.
 * @param {Element} section
 * @returns {Match[]}
 */
function searchText(section) {
    const found = [...section.querySelectorAll('.name')].filter(
        element =>
            element.classList.toggle('match', search.matchesName(element.textContent ?? '')));
    for (const element of found)
        for (let up = element.closest('details'); up;
             up = up.parentElement?.closest('details') ?? null)
            up.open = true;
    return found.map(element => () => {
        element.classList.add('current');
        element.scrollIntoView({block: 'nearest'});
    });
}

function startPage() {
    for (const section of document.querySelectorAll('section'))
        search.add(section, () => searchText(section));
    startSection('change', Flame);
    startSection('flame', Flame);
    startSection('timeline', Timeline);
    startSection('heatmap', Heatmap);
    startSection('matrix', Matrix);
    for (const findings of document.querySelectorAll('div.findings'))
        if (findings instanceof HTMLElement)
            drawWaits(findings);
    search.start();
    addEventListener('scroll', () => tip.hideIfScrolled(), {capture: true, passive: true});
}

startPage();
