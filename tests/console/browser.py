"""A headless Firefox, with the few steps that the tests of the console and of reports take."""

import os
import sys
from pathlib import Path
from unittest import mock

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from support.needs import missing
from support.server import wait_for

TOOLS = Path(sys.executable).parent
SECONDS_TO_WAIT = 30
MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!-- /*SCRIPT*/"

# Lists the captions of charts that a line crosses, that overlap, or that leave their chart, and any
# other text that is cut off or makes the page scroll sideways.
LAYOUT_FAULTS = """
const faults = [];
const overlap = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 &&
                          a.top < b.bottom - 3 && b.top < a.bottom - 3;
for (const chart of document.querySelectorAll(".chart > svg")) {
  const frame = chart.getBoundingClientRect();
  const traced = [...chart.querySelectorAll("line, polyline")].flatMap((line) => {
    const clip = line.ownerSVGElement;
    const [right, bottom] = [clip.width.baseVal.value, clip.height.baseVal.value];
    return Array.from({ length: line.getTotalLength() / 2 }, (_, i) => line.getPointAtLength(2 * i))
      .filter(({ x, y }) => x < right && y < bottom)
      .map(({ x, y }) => ({ x: x + frame.left, y: y + frame.top }));
  });
  const captions = [...chart.querySelectorAll("text")];
  for (const caption of captions) {
    const box = caption.getBoundingClientRect();
    const fault = (what) => faults.push(`${caption.textContent} ${what}`);
    const onTag = caption.closest(".corner");
    const inside = ({ x, y }) => x > box.left && x < box.right && y > box.top && y < box.bottom;
    if (!onTag && traced.some(inside)) fault("is struck through");
    if (box.left < frame.left - 1 || box.right > frame.right + 1 ||
        box.top < frame.top - 1 || box.bottom > frame.bottom + 1) fault("leaves its chart");
    if (captions.some((other) => other !== caption && overlap(box, other.getBoundingClientRect())))
      fault("overlaps another caption");
  }
}
for (const element of document.querySelectorAll("main :is(td, h1, h2, h3, p, button)")) {
  if (element.scrollWidth > element.clientWidth + 1) faults.push(`${element.textContent} is cut`);
}
const page = document.documentElement;
if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
return faults;
"""


class Browser:
    def __init__(self, downloads, dark=False):
        firefox, geckodriver = TOOLS / "FirefoxApp" / "firefox", TOOLS / "geckodriver"
        if not (firefox.exists() and geckodriver.exists()):
            missing("Firefox is not set up; run the tests through scripts/test")
        options = webdriver.FirefoxOptions()
        options.binary_location = str(firefox)
        options.add_argument("-headless")
        options.enable_bidi = True
        options.set_preference("layout.css.prefers-color-scheme.content-override", int(not dark))
        # The browser looks up no name and uses no proxy, so it reaches only the tests' servers.
        options.set_preference("network.dns.disabled", True)
        options.set_preference("network.proxy.type", 0)
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
        self.downloads, self.errors = downloads, []
        with mock.patch.dict(os.environ, SE_OFFLINE="true", no_proxy="*", NO_PROXY="*"):
            self.driver = webdriver.Firefox(options, webdriver.FirefoxService(str(geckodriver)))
            self.driver.script.add_javascript_error_handler(lambda e: self.errors.append(e.text))

    def resize(self, width, height=900):
        """Sets the page's size, which may be below the smallest that a window can have."""
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport={"width": width, "height": height}
        )

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        """The text of each match as it is now, with its spaces collapsed."""
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return [" ".join(text.split()) for text in self.run(script, selector)]

    def wait(self, condition):
        """The first true value of `condition()`. A failure shows what the page had."""
        try:
            return wait_for(condition, SECONDS_TO_WAIT)
        except AssertionError:
            page = self.run("return document.body.innerText")
            raise AssertionError(f"gave up waiting: {self.errors}\n{page}") from None

    def expect(self, selector, part=""):
        """Waits until a match has `part` in its text."""
        self.wait(lambda: any(part in text for text in self.texts(selector)))

    def click(self, selector):
        def clicked():
            try:
                found = self.driver.find_elements(By.CSS_SELECTOR, selector)
                return found and found[0].is_enabled() and not found[0].click()
            except StaleElementReferenceException:
                return False

        self.wait(clicked)

    def press(self, *keys):
        """Types into whatever has the focus."""
        self.driver.switch_to.active_element.send_keys(*keys)

    def focused(self):
        return self.run("return document.activeElement.id")

    def tab_to(self, element_id):
        """Reaches an element without a mouse."""
        self.expect(f"#{element_id}")
        for key in [webdriver.Keys.TAB, webdriver.Keys.SHIFT + webdriver.Keys.TAB]:
            follows = """return !!(document.activeElement.compareDocumentPosition(
                document.getElementById(arguments[0])) & Node.DOCUMENT_POSITION_FOLLOWING)"""
            for _ in range(60):
                if self.focused() == element_id:
                    return
                if self.run(follows, element_id) != (key == webdriver.Keys.TAB):
                    break
                self.press(key)
        raise AssertionError(f"the tab key does not reach #{element_id}")

    def layout_faults(self):
        drawn = """return [...document.querySelectorAll(".chart")].every(
            (chart) => chart.firstChild?.width.baseVal.value === Math.floor(
                chart.getBoundingClientRect().width))"""
        self.wait(lambda: self.run(drawn))
        return self.run(LAYOUT_FAULTS)


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("downloads"))
    yield started
    started.driver.quit()


@pytest.fixture
def browser(firefox):
    """A test fails if a script threw, or if a text became an element."""
    firefox.errors.clear()
    firefox.resize(1200)
    yield firefox
    images = firefox.run("return document.images.length")
    # A later test's server may get the same port, and with it this one's storage.
    firefox.run("try { localStorage.clear(); sessionStorage.clear(); } catch {}")
    errors = list(firefox.errors)
    firefox.driver.get("about:blank")
    assert (errors, images) == ([], 0)
