"""What can be wrong with a page of the site, as scripts that list the faults that they find."""

from axe_playwright_python.sync_playwright import Axe

RAW_MARKUP = r"""() => {
    const copy = (document.querySelector('article') ?? document.body).cloneNode(true);
    copy.querySelectorAll('mjx-container, code, pre, .sig, script').forEach(x => x.remove());
    return copy.textContent.match(/.{0,30}(\$|\\[a-zA-Z]{2,}|\\[([]|``|\*\*\w).{0,30}/g) || [];
}"""
BROKEN_FORMULAS = """() => [
    ...document.querySelectorAll('mjx-merror, mjx-mtext[style*=red], .math:not(:has(mjx-math))')
].map(element => (element.closest('.math') ?? element).textContent)"""
BLANK_PICTURES = "() => [...document.images].filter(x => !x.naturalWidth).map(x => x.src)"
HEAVY_PICTURES = r"""() => [performance.getEntriesByType('resource').filter(
    x => /\.(png|webp|svg|jpe?g)$/.test(x.name)
).reduce((sum, x) => sum + x.encodedBodySize, 0)].filter(x => x >= 2e6).map(x => `${x} bytes`)"""

#: The browser lays out in 64ths of a pixel, and a full line can pass the edge by one.
TOO_WIDE = """() => [...document.querySelectorAll('article :is(mjx-math, table, img)')].filter(
    x => x.getBoundingClientRect().right > x.closest('article').getBoundingClientRect().right + 0.5
).map(x => `too wide: ${x.closest('.math, table')?.textContent.slice(0, 60) ?? x.src}`)"""
CRAMPED_CODE = """() => [...document.querySelectorAll('article pre')].filter(x => {
    const { font, paddingLeft, paddingRight } = getComputedStyle(x);
    const pen = Object.assign(new OffscreenCanvas(1, 1).getContext('2d'), { font });
    const room = x.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight);
    return x.scrollWidth > x.clientWidth
        || x.closest('.cell') && room < pen.measureText('0'.repeat(80)).width;
}).map(x => `scrolls, or has no room for 80 columns: ${x.textContent.slice(0, 60)}`)"""
ON_A_LAPTOP = [RAW_MARKUP, BROKEN_FORMULAS, BLANK_PICTURES, HEAVY_PICTURES, TOO_WIDE, CRAMPED_CODE]

#: Whatever passes the edge of the screen, unless it is in a box that says that it scrolls.
OFF_SCREEN = """() => [...document.querySelectorAll('article *')].filter(x =>
    x.getBoundingClientRect().right > document.documentElement.clientWidth + 1
    && x.checkVisibility() && !x.closest('.scrolls, .explorer-stage, mjx-assistive-mml')
).map(x => `off the screen: ${x.tagName} ${x.closest('p, div').textContent.slice(0, 60)}`)
 .slice(0, 3)"""
SCROLLS_UNMARKED = """() => [...document.querySelectorAll('html, article *')].filter(x =>
    x.scrollWidth > x.clientWidth + 2 && x.clientWidth > 1
    && (x.tagName === 'HTML' || getComputedStyle(x).overflowX !== 'visible')
    && !x.matches('.scrolls, .explorer-stage') && !x.closest('mjx-assistive-mml, mjx-math *')
).map(x => `cut off with no cue: ${x.tagName} ${x.textContent.slice(0, 60)}`)"""
HINT_ON_FORMULA = """() => [...document.querySelectorAll('.scrolls > mjx-math')].filter(x =>
    x.getBoundingClientRect().top - x.parentElement.getBoundingClientRect().top
    < parseFloat(getComputedStyle(x.parentElement, '::before').lineHeight) - 1
).map(x => `the hint is not above ${x.parentElement.textContent.slice(0, 60)}`)"""
SPLIT_TERMS = """() => [...document.querySelectorAll('span.math mjx-math > * + *')].filter(x => {
    const before = x.previousElementSibling, isSign = before.matches('mjx-mo[space]');
    const [last, next] = [before, x].map(part => part.getBoundingClientRect());
    return !isSign && next.left < last.left - 20 && next.top > last.top;
}).map(x => `broken inside a term: ${x.closest('.math').textContent.slice(0, 60)}`)"""
SPLIT_WORDS = r"""() => [...document.querySelectorAll('article table:not(.indextable) *')].flatMap(
    x => [...x.childNodes].filter(node => node instanceof Text && !x.closest('mjx-container'))
).flatMap(node => [...node.data.matchAll(/\w+/g)].filter(word => {
    const range = new Range();
    range.setStart(node, word.index);
    range.setEnd(node, word.index + word[0].length);
    return range.getClientRects().length > 1;
})).map(word => `broken in a table: ${word}`)"""
ON_A_PHONE = [OFF_SCREEN, SCROLLS_UNMARKED, HINT_ON_FORMULA, SPLIT_TERMS, SPLIT_WORDS]

#: The inside of a formula is hundreds of elements, which MathJax hides from screen readers. Axe
#: would sort through them even if told to skip them, so a blank of the same size stands in.
HOLLOW_FORMULAS = """() => [...document.querySelectorAll('mjx-container')].map(
    x => [x, x.firstElementChild.getBoundingClientRect()]
).forEach(([x, { width, height }]) => x.innerHTML =
    `<mjx-math style="display: inline-block; width: ${width}px; height: ${height}px"></mjx-math>`
)"""
#: Code is thousands of colored words. Axe needs one of each color, in a cell and outside one.
PLAIN_CODE = """() => Map.groupBy(
    document.querySelectorAll('pre > span'), x => x.className + !x.closest('.cell')
).forEach(alike => alike.slice(1).forEach(x => x.replaceWith(x.textContent)))"""
#: Contrast is axe's slowest rule by far, and texts that are styled alike get the same verdict.
#: So it sees the first and the last of each look.
SAMPLE_OF_TEXTS = """() => {
    const behind = x => {
        if (!x) return '';
        const { backgroundColor, opacity } = getComputedStyle(x);
        const isClear = backgroundColor === 'rgba(0, 0, 0, 0)' && opacity === '1';
        return (isClear ? '' : backgroundColor + opacity) + behind(x.parentElement);
    };
    const texts = [...document.querySelectorAll('body *')].filter(x =>
        (x.matches('input, select') || [...x.childNodes].some(node => /\\w/.test(node.data ?? '')))
        && x.checkVisibility({ visibilityProperty: true }));
    const looks = Map.groupBy(texts, x => {
        const { color, fontSize, fontWeight } = getComputedStyle(x);
        return [x.tagName, color, fontSize, fontWeight, behind(x)].join();
    });
    return [...looks.values()].flatMap(alike => [alike[0], alike.at(-1)]);
}"""
VIOLATIONS = f"""async options => {{
    const cheaply = {{ resultTypes: ['violations'], preload: false }};
    const rules = {{ 'color-contrast': {{ enabled: false }} }};
    const runs = [
        await axe.run(document, {{ ...cheaply, rules, ...options }}),
        await axe.run(({SAMPLE_OF_TEXTS})(), {{ ...cheaply, runOnly: 'color-contrast' }}),
    ];
    return runs.flatMap(run => run.violations).filter(x => /serious|critical/.test(x.impact))
        .map(x => `${{x.id}}: ${{x.nodes[0].html.slice(0, 120)}}`);
}}"""


def faults(page, scripts):
    return [fault for script in scripts for fault in page.evaluate(script)]


def serious_violations(page):
    """Run axe in the light theme, and its rules of color in the dark. It spoils the page."""
    page.evaluate(HOLLOW_FORMULAS)
    page.evaluate(PLAIN_CODE)
    page.evaluate(Axe().axe_script)
    found = []
    for theme, options in [("light", {}), ("dark", {"runOnly": "link-in-text-block"})]:
        set_theme(page, theme)
        found += [f"{theme}: {fault}" for fault in page.evaluate(VIOLATIONS, options)]
    return found


def set_theme(page, theme):
    page.emulate_media(color_scheme=theme)
    page.wait_for_selector(f"html[data-theme={theme}]")
    page.evaluate("document.getAnimations().forEach(fading => fading.finish())")
