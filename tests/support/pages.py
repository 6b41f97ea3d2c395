"""What must hold of every page in a browser."""

_SMALLEST_PLOT_TEXT = """async () => {
    const sizes = await Promise.all([...document.images].map(async image => {
        await image.decode();
        const svg = atob(image.currentSrc.split(",")[1]);
        const scale = image.width / svg.match(/viewBox="0 0 ([\\d.]+)/)[1];
        return [...svg.matchAll(/font(?:-size)?: ([\\d.]+)px/g)].map(size => size[1] * scale);
    }));
    return Math.min(99, ...sizes.flat());
}"""
_CUT_OFF = """[...document.querySelectorAll("tbody th, td, p, h1, img, input, select, button")]
    .filter(part => part.getBoundingClientRect().right > innerWidth)
    .map(part => part.outerHTML.slice(0, 200))"""
_WATCH_CONTROLS = """() => {
    const controls = document.querySelectorAll("a[href], button, input, select, summary");
    window.unreached = new Set([...controls].filter(control => control.checkVisibility()));
    addEventListener("focusin", ({ target }) => {
        const name = target.ariaLabel || (target.labels?.[0] ?? target).textContent.trim();
        if (name && getComputedStyle(target).outlineStyle != "none") unreached.delete(target);
    });
    return unreached.size;
}"""


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    # A picture changes its source in the frame after the change of size.
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert not (cut_off := page.evaluate(_CUT_OFF)), (page.url, cut_off)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(_SMALLEST_PLOT_TEXT) >= 11


def assert_works_by_keyboard(page):
    """Tab reaches each control, which has a name and shows that it has the focus."""
    controls = page.evaluate(_WATCH_CONTROLS)
    # A date takes a stop for each of its parts.
    for _ in range(controls + 3 * page.locator("[type=date]").count()):
        page.keyboard.press("Tab")
    unreached = page.evaluate("[...unreached].map(control => control.outerHTML)")
    assert not unreached, (page.url, unreached)
