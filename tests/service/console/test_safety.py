from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from recourse_bandit import create_deployment
from recourse_bandit.onboarding import edit_settings
from tests.support.advising import loan_table
from tests.support.browser import (
    advise,
    download,
    enter,
    field,
    find,
    fits,
    open_console,
    press,
    upload,
    visit,
)
from tests.support.service import ask, hosting, refused, status, travel

MARKUP = "=1+1<img src=x class=planted><b class=planted>&amp;"


@pytest.fixture
def marked_up(tmp_path):
    """A service with a history, in which every name that an owner can choose holds markup."""
    frame, good = loan_table(300)
    frame["housing"] = MARKUP + frame.housing
    frame = frame.drop(columns="has_phone").add_prefix(MARKUP).assign(good=good.astype(int))
    directory = tmp_path / "deployment"
    create_deployment(
        frame,
        directory,
        label="good",
        favourable=1,
        mutable=list(frame)[1:-1],
        keep=list(frame)[:1],
    )
    edit_settings(directory, "service", banner=MARKUP, group_by=f"{MARKUP}housing")
    edit_settings(directory, "learning", control_share=0.4)
    for name in frame.columns[:4]:
        edit_settings(directory, f"features.{name}", label=name, unit=MARKUP)
    with hosting(directory) as service:
        people = frame.drop(columns="good").to_dict("records")
        items = [{"features": each, "subject_id": f"{MARKUP}{n}"} for n, each in enumerate(people)]
        answers = service.client.post("/v1/recommendations/batch", json={"items": items}).json()
        ids = [each["id"] for each in answers["items"] if each["status"] == "recommended"]
        outcomes = [{"id": id, "result": "improved"} for id in ids[::2]]
        service.client.post("/v1/outcomes/batch", json={"items": outcomes})
        travel(service.client, 100)  # past the window, so that the delays can be told
        service.refused = people[[each["id"] for each in answers["items"]].index(ids[0])]
        yield service


def test_markup_stays_text_on_every_page_and_formulas_in_every_sheet(page, marked_up):
    def check(place):
        expect(place).to_contain_text(MARKUP)
        expect(page.get_by_role("complementary")).to_have_text(MARKUP)  # the banner
        assert not any(frame.locator(".planted").count() for frame in page.frames)
        assert fits(page)

    page.set_viewport_size({"width": 375, "height": 800})
    open_console(page, marked_up, "admin")
    enter(page, marked_up, marked_up.refused, MARKUP)
    check(page.locator("select").first)
    press(page, "Get advice")
    page.get_by_text("Evidence").first.click()
    check(page.locator("details").first)
    press(page, "Print the notice")
    check(page.frame_locator("iframe").locator("table"))
    press(page, "Close")

    visit(page, "Follow up")
    check(page.locator("tbody"))
    sheets = [download(page, page.get_by_role("button", name="Download"))]
    page.locator("tbody a").first.click()
    check(page.locator(".decision header"))
    check(page.get_by_role("table", name="Their values"))

    visit(page, "Set up")
    page.locator(".column summary").first.click()
    field(page, "Sentence for a change").fill(MARKUP)
    check(page.locator(".beside .sample").first)

    visit(page, "Upload")
    upload(page, f"id,result\n{MARKUP},improved\n", name=f"{MARKUP}.csv")
    check(page.get_by_role("region", name="The file has been read"))
    sheets.append(download(page, page.get_by_role("button", name="Download the rejected rows")))

    visit(page, "Oversee")
    for summary in page.locator("summary").all():
        summary.click()
    check(page.get_by_role("region", name="What truly helps"))
    check(page.get_by_role("table", name="Fairness by group"))
    expect(page.locator(".empty strong")).to_have_text(["Too early to tell"])  # of drift
    sheets += [download(page, each) for each in page.get_by_role("button", name="Download").all()]

    cells = [cell for sheet in sheets for row in sheet for cell in row]
    assert len(sheets) == 7
    assert {f"'{MARKUP}", f"'{MARKUP}rent"} <= set(cells)
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


def test_without_a_key_there_is_only_the_sign_in(new_page, service):
    id, requests = ask(service.client)["id"], []
    page = new_page()
    page.on("request", lambda request: requests.append(request.url))
    for place in (
        "advise",
        "follow-up",
        "upload",
        "oversee",
        "set-up",
        "person/A",
        f"decision/{id}",
    ):
        page.goto(f"{service.url}/#/{place}")
        expect(page.get_by_role("heading")).to_have_text("Sign in")
    assert all(url.startswith(service.url) and "/v1/" not in url for url in requests)

    page.get_by_label("Access key").fill("wrong")
    press(page, "Sign in")
    expect(page.locator(".error")).to_contain_text("not valid")
    expect(page.get_by_role("link")).to_have_count(0)


@pytest.mark.parametrize(
    ("role", "tabs"),
    [("ask", ["Advise"]), ("report", ["Upload"]), ("read", ["Follow up", "Oversee"])],
)
def test_a_key_sees_only_what_its_role_allows(page, service, role, tabs):
    ask(service.client)
    open_console(page, service, role)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(tabs)
    if role == "ask":
        enter(page, service, refused(), "ask-only")
        press(page, "Get advice")
    if role != "report":
        page.locator(".changes, .actions").first.wait_for()
    for name in ("Improved", "Override", "Choose option", "Print", "Download a sheet"):
        expect(page.get_by_role("button", name=name)).to_have_count(0)


def test_a_page_or_link_that_the_key_may_not_open_names_the_role(page, service):
    id = ask(service.client)["id"]
    open_console(page, service, "ask")
    for place, role in (f"decision/{id}", "read"), ("upload", "report"), ("set-up", "admin"):
        page.goto(f"{service.url}/#/{place}")
        expect(page.get_by_role("main")).to_contain_text(f"It needs the role “{role}”")
    page.goto(f"{service.url}/#/nowhere/%E0")
    expect(page.get_by_role("heading")).to_have_text("No such page")


def test_signing_out_or_losing_the_key_leaves_nothing_behind(page, service):
    def is_clean():
        expect(page.get_by_role("heading")).to_have_text("Sign in")
        stored = page.evaluate("sessionStorage.length + localStorage.length")
        return not stored and not page.context.cookies()

    open_console(page, service)
    advise(page, service, refused(), "private")
    find(page, "private")
    page.reload()
    page.get_by_role("link", name="private").click()
    page.get_by_role("link", name="Advise them again").click()
    expect(field(page, "Reference")).to_have_value("private")
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("private")
    press(page, "Sign out")
    assert is_clean()
    visited = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert any("#/advise/" in each["url"] for each in visited)
    assert "private" not in str(visited)  # in no address and no title

    name = open_console(page, service)
    expect(page.get_by_label("Reference")).to_have_value("")
    service.client.delete(f"/v1/keys/{name}")
    page.get_by_role("link", name="Oversee").click()
    assert is_clean()
    expect(page.get_by_text("no longer valid")).to_be_visible()


@pytest.fixture
def other_site(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_another_site_can_neither_ride_on_the_sign_in_nor_frame_the_console(
    browser, service, other_site
):
    attempt = """async ([url, body, headers]) => {
        const send = (options) => fetch(`${url}/v1/recommendations`,
            {method: "POST", body: JSON.stringify(body), credentials: "include", ...options});
        await send({mode: "no-cors"});
        const frame = document.body.appendChild(document.createElement("iframe"));
        await new Promise((onload) => Object.assign(frame, {onload, src: url}));
        return send({headers}).then(() => "answered", () => "blocked");
    }"""
    before = status(service.client)["recommended"]
    with browser.new_context() as context:
        page = context.new_page()
        open_console(page, service)
        page.goto(other_site)
        headers = service.headers | {"Content-Type": "application/json"}

        assert page.evaluate(attempt, [service.url, {"features": refused()}, headers]) == "blocked"
        assert page.frames[1].locator(".masthead").count() == 0
    assert status(service.client)["recommended"] == before
