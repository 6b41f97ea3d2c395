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


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    # A picture changes its source in the frame after the change of size.
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert page.evaluate(_CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(_SMALLEST_PLOT_TEXT) >= 11
