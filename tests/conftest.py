import shutil
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import settings

from barncast_services.kafka.broker import Broker
from processes import Server, free_port, require, require_kafka, serving

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    require(folder.is_dir(), "the measured data is not at ../shared")
    return folder


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """A real Kafka, started once for the run."""
    require_kafka()
    folder, port = tmp_path_factory.mktemp("kafka"), free_port()
    with serving([ROOT / "tools/kafka/broker.sh", str(port), folder], [port], folder / "output"):
        yield Broker(f"127.0.0.1:{port}")


@pytest.fixture
def prefix():
    return f"test-{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A page that fails the test on a script error or a request that leaves this machine."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(180_000)
    page.on("pageerror", faults.append)
    page.route(
        lambda url: not url.startswith(("file:", "http://127.0.0.1")), lambda route: faults.append(route)
    )
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def start():
    """Starts `barncast` commands, and kills what is left of them."""
    servers = []

    def start(*arguments):
        servers.append(Server(*arguments))
        return servers[-1]

    yield start
    for server in servers:
        server.process.kill()
        server.process.wait()


@pytest.fixture
def config(tmp_path):
    """A house of broilers that are about five weeks old today."""
    placed = (datetime.now(UTC) - timedelta(days=37)).date()
    path = tmp_path / "farms.toml"
    path.write_text(
        '[[farm]]\nid = "north"\ntimezone = "Europe/Copenhagen"\ngrace_s = 0\n'
        '[[farm.house]]\nid = "h1"\nspecies = "broiler"\n'
        f"batches = [{{ placed = {placed}, animals = 30000 }}]\n"
    )
    return path
