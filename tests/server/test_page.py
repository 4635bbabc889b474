"""The page, in Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from jaxsod import images
from jaxsod.data.scenes import scene

PHOTO = images.encode(images.resize(scene(10_003)[0], 900, 1200), "JPEG")
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
GIVE = """([event, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], event + ".jpg"));
  document.body.dispatchEvent(event === "paste"
    ? new ClipboardEvent(event, {clipboardData: data, bubbles: true})
    : new DragEvent(event, {dataTransfer: data, bubbles: true}));
}"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        sandboxed = os.geteuid() != 0  # as root, it does not start with its sandbox
        yield playwright.chromium.launch(executable_path=CHROMIUM, chromium_sandbox=sandboxed)


@pytest.fixture
def page(browser, server):
    page, addresses, errors = browser.new_page(), [], []
    page.on("request", lambda request: addresses.append(request.url.removeprefix("blob:")))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server)
    yield page
    page.close()
    assert not errors
    assert all(address.startswith(server) for address in addresses)


def file(name, content=PHOTO):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def finish(page):
    expect(page.get_by_role("status")).to_have_text("Done.", timeout=20_000)


def press(page, name):
    """Tabs to a button, and presses it."""
    for _ in range(30):
        if page.evaluate("document.activeElement.textContent") == name:
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    pytest.fail(f"{name} cannot be reached by keyboard")


def test_from_picking_to_downloading_by_keyboard(page, detector):
    with page.expect_file_chooser() as chooser:
        press(page, "Choose photos")
    chooser.value.set_files(file("a.b.jpg"))
    finish(page)
    after = page.get_by_alt_text("The cut-out")
    assert 0 < after.bounding_box()["width"] < 1200
    press(page, "Zoom to 100%")
    assert after.bounding_box()["width"] == 1200

    for button, options in (("None", {"output": "cutout"}), ("Black", {"background": "black"})):
        press(page, button)
        with page.expect_download() as download:
            press(page, "Download")
        assert download.value.suggested_filename == "a.b-cutout.png"
        assert download.value.path().read_bytes() == detector.predict(
            PHOTO, format="png", **options
        )
    expect(after).to_have_css("background-color", "rgb(0, 0, 0)")


def test_dropping_and_pasting_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    for event in ("drop", "paste"):
        page.evaluate(GIVE, [event, list(PHOTO)])
        expect(page.get_by_role("button", name=f"{event}.jpg", pressed=True)).to_be_visible()
        finish(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_errors_are_shown_and_names_stay_text(page):
    files = [file("<img src=x>.jpg", b"no photo"), file("big.jpg", bytes(2_100_000)), file("c.jpg")]
    page.set_input_files("#picker", files)
    expect(page.get_by_role("alert")).to_contain_text("<img src=x>.jpg: The photo cannot be read")
    page.get_by_role("button", name="big.jpg").click()
    expect(page.get_by_role("alert")).to_contain_text("over this server's 2 MB")
    page.get_by_role("button", name="c.jpg").click()
    finish(page)


def test_progress_shows_until_the_answer_and_a_busy_server_can_be_tried_again(page):
    held = []
    page.route("**/predict*", lambda route: held.append(route), times=1)
    with page.expect_request("**/predict*"):
        page.set_input_files("#picker", file("a.jpg"))
    expect(page.get_by_role("progressbar")).to_be_visible()
    held[0].fulfill(status=503, json={"detail": "The server is busy."})
    expect(page.get_by_role("alert")).to_contain_text("busy")
    page.get_by_role("button", name="Try again").click()
    finish(page)
    expect(page.get_by_role("progressbar")).to_be_hidden()
