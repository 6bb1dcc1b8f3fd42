import shutil
import signal

import pytest

pytest.register_assert_rewrite("harness.dualview_cases")

# A background job inherits these signals as ignored, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in signal.SIGQUIT, signal.SIGHUP:
    signal.signal(number, signal.SIG_DFL)


@pytest.fixture(scope="session")
def browser():
    # A machine that runs only the GPU tests need not have Playwright.
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """A tab that must raise no error and fetch nothing."""
    page = browser.new_page(viewport={"width": 1280, "height": 900}, offline=True)
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
    yield page
    page.close()
    assert problems == []
