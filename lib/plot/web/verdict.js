// Arrows beside a list of findings, from those who wait to those they wait for.

/**
 * @param {HTMLElement} from
 * @param {HTMLElement} to
 * @param {number} edge where the list begins
 * @param {number} reach how far left of that the arrow swings
 * @returns {SVGElement}
 */
function makeArrow(from, to, edge, reach) {
    const arrow = document.createElementNS('http://www.w3.org/2000/svg', 'path');
    const start = from.offsetTop + from.offsetHeight / 2 + 8,
          end = to.offsetTop + to.offsetHeight / 2 - 8;
    arrow.setAttribute(
        'd',
        `M${edge} ${start}C${edge - reach} ${start} ${edge - reach} ${end} ${edge - 2} ${
            end}m-7 -4l7 4l-7 4`);
    arrow.setAttribute('class', from.className);
    return arrow;
}

/** @param {HTMLElement} findings */
function drawWaits(findings) {
    const items = [...findings.querySelectorAll('li')];
    const waits = items.flatMap(
        (item, from) => (item.dataset.awaits?.match(/\d+/g) ?? []).map(to => [from, Number(to)]));
    if (!waits.length)
        return;
    /** @type {(wait: number[]) => number} */
    const reachOf = ([from, to]) => 26 + 24 * Math.sqrt(Math.abs(from - to)) + (from > to ? 16 : 0);
    const edge = Math.max(...waits.map(reachOf)) * 0.75 + 4;
    const svg = document.createElementNS('http://www.w3.org/2000/svg', 'svg');
    svg.setAttribute('width', String(edge));
    svg.setAttribute('aria-hidden', 'true');
    findings.style.paddingLeft = `${edge}px`;
    findings.append(svg);
    keepDrawn(
        findings,
        () => svg.replaceChildren(
            ...waits.map(wait => makeArrow(items[wait[0]], items[wait[1]], edge, reachOf(wait)))
                .reverse()));
}
