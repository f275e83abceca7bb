"""Measure the time from a key press until the next sentence is painted, in Chromium."""

import shutil

from playwright.sync_api import sync_playwright

from benchmarks.harness import compute_quantile

PRESS_COUNT = 40
_CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# A task queued from an animation frame callback runs after that frame is painted.
_OBSERVE_PAINT = """selector => {
    const getText = () => document.querySelector(selector)?.textContent.trim();
    const previousText = getText();
    window.paintLatency = new Promise((resolve, reject) => addEventListener("keydown", event => {
        const observer = new MutationObserver(() => {
            if (!getText() || getText() === previousText) return;
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - event.timeStamp)));
        });
        observer.observe(document.body, {subtree: true, childList: true, characterData: true});
        setTimeout(reject, 30000, new Error(`the text of ${selector} did not change within 30 s`));
    }, {once: true, capture: true}));
}"""
_OBSERVE_LAYOUT_SHIFT = """() => {
    window.layoutShift = 0;
    new PerformanceObserver(list => list.getEntries().forEach(entry => window.layoutShift += entry.value))
        .observe({type: "layout-shift"});
}"""


def measure_key_presses(urls: list[str], cookies: dict[str, str], selector: str, key: str) -> tuple[float, float]:
    """Visit `urls` in order, then press `key` repeatedly, and time each change of the text of `selector`.

    Return the median latency in milliseconds and the mean layout shift.
    """
    samples = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_CHROMIUM_FLAGS)
        page = browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
        page.context.add_cookies(
            [{"name": name, "value": value, "domain": "127.0.0.1", "path": "/"} for name, value in cookies.items()]
        )
        for url in urls:
            page.goto(url)
        page.wait_for_selector(f"{selector} >> text=/./")
        page.wait_for_timeout(2000)
        page.evaluate(_OBSERVE_LAYOUT_SHIFT)
        for _ in range(PRESS_COUNT):
            page.evaluate(_OBSERVE_PAINT, selector)
            page.keyboard.press(key)
            samples.append(page.evaluate("paintLatency"))
            page.wait_for_timeout(300)
        layout_shift = page.evaluate("layoutShift") / PRESS_COUNT
        browser.close()
    return compute_quantile(samples, 0.5), layout_shift
