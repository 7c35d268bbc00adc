"""The console's pages in Chromium on a small and a large store, and a CDS Hooks call.

RECOURSE_BENCHMARK_DECISIONS sets the size of the large store: see `full_store`.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.full_store import DECISIONS, filled_deployment
from benchmarks.harness import Row, UnavailableError, duration
from benchmarks.serving import cpu_seconds
from tests.support.browser import chromium, decisions_of, find_chromium, open_console
from tests.support.clinic import GLUCOSE, SERVICE, bundle, glucose, patient_view, write_clinic
from tests.support.processes import Service

FEW = 1000
REPEATS = 40
# Timed in the page, from leaving for an address until what it shows is laid out.
_OPEN = """async ([address, selector, state]) => {
    const shown = (wanted) => new Promise((resolve) => {
        const watch = new MutationObserver(() => {
            if (document.querySelector(wanted)?.offsetHeight) resolve(watch.disconnect());
        });
        watch.observe(document.body, {childList: true, subtree: true});
    });
    const start = performance.now();
    history.pushState(state, "", address);
    dispatchEvent(new Event("hashchange"));
    await shown(selector);
    const seconds = (performance.now() - start) / 1000;
    location.hash = "#/upload";
    await shown("[type=file]");
    return seconds;
}"""


def compare(stores: dict[int, Path]) -> Iterator[Row]:
    """Open each page on each store in turn, so that the machine's moods fall on all alike."""
    with ExitStack() as stack:
        services = {size: stack.enter_context(Service(path)) for size, path in stores.items()}
        browser = stack.enter_context(chromium())
        tabs = {size: browser.new_page() for size in stores}
        ids, state = {}, {"find": "applicant-500"}  # a search is kept out of the address
        for size, service in services.items():
            open_console(tabs[size], service, "admin")
            ids[size] = {
                "newest": service.client.get("/v1/recommendations").json()["items"][0]["id"],
                "person": decisions_of(service, state["find"])[0]["id"],
            }
        for name, address, selector in (
            ("Oversee", "#/oversee", ".totals"),
            ("Follow up", "#/follow-up", ".decisions"),
            ("one decision", "#/decision/{newest}", ".option"),
            ("a person", "#/person/{person}", ".history"),
            ("a search", "#/follow-up", ".decisions"),
            ("a returning person's form", "#/advise/{person}", ".option"),
        ):
            times: dict[int, list[float]] = {size: [] for size in stores}
            before = {size: cpu_seconds(service) for size, service in services.items()}
            for _ in range(REPEATS):
                for size, tab in tabs.items():
                    place = [address.format(**ids[size]), selector, name == "a search" and state]
                    times[size].append(tab.evaluate(_OPEN, place))
            for size, service in services.items():
                wait, cpu = median(times[size]), (cpu_seconds(service) - before[size]) / REPEATS
                ratio = (
                    ""
                    if size == FEW
                    else f"; {wait / median(times[FEW]):.2f} of the time at {FEW:,}"
                )
                result = f"{duration(wait)}, {duration(cpu)} of the service's CPU{ratio}"
                yield Row(name, "console", f"{size:,} decisions", result)
        for size, service in services.items():
            sheet = service.client.get("/v1/sheets/decisions?state=pending")
            rows = sheet.text.count("\n") - 1
            result = duration(sheet.elapsed.total_seconds())
            yield Row("sheet of waiting advice", "HTTP", f"{rows:,} of {size:,} decisions", result)


def _hook_calls(directory: Path) -> Iterator[Row]:
    with Service(write_clinic(directory)) as service:
        for name, step in (("new data each time", 1), ("the same chart again", 0)):
            found = [{GLUCOSE: bundle(glucose(130 + step * n))} for n in range(REPEATS)]
            calls = [patient_view(service.client, found=each) for each in found]
            waits = [
                service.client.post(SERVICE, json=call).raise_for_status().elapsed for call in calls
            ]
            yield Row(
                "CDS Hooks patient-view", "HTTP", name, duration(median(waits).total_seconds())
            )


def measure() -> Iterator[Row]:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        yield from _hook_calls(folder / "clinic")
        if not find_chromium():
            raise UnavailableError("chromium is not installed")
        yield from compare({size: filled_deployment(size) for size in (FEW, DECISIONS)})
