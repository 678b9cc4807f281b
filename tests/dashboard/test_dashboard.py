import csv
import io
import re
import threading

import pytest
from fleets import N_REFERENCE, hour, query, record, write_fleet
from werkzeug.serving import make_server

from spanwise import InputError
from spanwise.cli import demo_fleet
from spanwise.dashboard import demo
from spanwise.dashboard import write_fleet as save
from spanwise.dashboard.server import create_app, listen
from spanwise.monitor import Monitor

NAME = "=1+1 <img src=x onerror=alert(1)>/\"'; DROP TABLE files"
LABEL = "@SUM(A1) </script><b>seized</b>"


@pytest.fixture
def monitor(tmp_path):
    record(tmp_path / "canal", 0, N_REFERENCE + 1)
    record(tmp_path / "mill", 0, N_REFERENCE + 2)
    record(tmp_path / "mill", 12, 16, "settled")
    (tmp_path / "mill" / "+cmd<i>_20250301_1130.npy").write_bytes(b"\x93NUMPY")
    monitor = Monitor(write_fleet(tmp_path, [{"folder": "canal"}, {"folder": "mill", "name": NAME}]))
    monitor.round()
    return monitor


def cells(text):
    return [cell for row in csv.reader(io.StringIO(text.lstrip("\ufeff"))) for cell in row]


def test_from_an_alarm_through_labelling_to_the_new_models_verdict(monitor, browser, open_page, tmp_path):
    from playwright.sync_api import expect

    server, problems = make_server("127.0.0.1", 0, create_app(monitor), threaded=True), []
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    page = browser.new_page()
    page.on("pageerror", lambda error: problems.append(error))
    page.goto(f"http://127.0.0.1:{server.port}/")
    assert page.inner_text("h1") == "Alarm on 1 of 2 structures."
    assert page.locator(".ranking a").all_inner_texts() == [NAME, "canal"]
    page.click(".ranking a")
    page.get_by_label("Note on alert").fill("<u>Crew sent</u>")
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator("h1")).to_have_text(f"{NAME}: alarm, acknowledged", timeout=60_000)

    # From just before the first file of the alarm to just after its fifth.
    (points := page.locator("#timeline .file")).first.scroll_into_view_if_needed()
    first, fifth = points.nth(2).bounding_box(), points.nth(6).bounding_box()
    page.mouse.move(first["x"] - 5, first["y"])
    page.mouse.down()
    page.mouse.move(fifth["x"] + 15, first["y"], steps=2)
    page.mouse.up()
    expect(page.locator("#finding [name=start]")).to_have_value(re.compile("2025-03-01 11:"))
    page.get_by_role("combobox", name="State").fill(LABEL)
    page.get_by_role("button", name="Learn").click()
    expect(page.locator("#verdict")).to_contain_text(f"{LABEL}, by model version 2", timeout=60_000)
    assert "from 5 files" in page.inner_text("main") and "<u>Crew sent</u>" in page.inner_text("main")
    expect(page.locator("#timeline .state").last).to_have_text(LABEL)
    assert page.locator("main img, main b, main u, main i").count() == 0 and not problems
    page.close()
    server.shutdown()

    save(monitor.fleet, tmp_path / "owner.html")
    page = open_page(tmp_path / "owner.html")
    assert LABEL in page.inner_text("#structure-1")
    page.locator("#structure-1 .later").scroll_into_view_if_needed()
    expect(page.locator("#structure-1 .bars .point").first).to_be_visible(timeout=60_000)
    assert page.locator("form, main img, main b, main u, main i").count() == 0
    with page.expect_download() as download:
        page.get_by_text("Download this table").click()
    assert {f"'{NAME}", f"'{LABEL}"} <= set(cells(download.value.path().read_text(encoding="utf-8")))


def test_other_sites_can_neither_write_nor_read(monitor):
    client = create_app(monitor).test_client()
    page = client.get("/structure", query_string={"name": NAME})
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    token = re.search(r'name="token" value="(.*?)"', page.text)[1]

    def post(token, origin, **form):
        address = {"path": "/structure", "query_string": {"name": NAME}, "headers": {"Origin": origin}}
        return client.post(**address, data={"token": token, **(form or {"alert": 1})})

    for attempt in [
        ("", "http://localhost"),
        ("é", "http://localhost"),
        (token, "http://localhost:1"),
        (token, "null"),
    ]:
        assert post(*attempt).status_code == 403
    assert client.get("/", headers={"Host": "elsewhere.invalid"}).status_code == 400
    acknowledged = "SELECT count(acknowledged_s) FROM alerts"
    assert query(monitor.fleet.path, acknowledged) == [(0,)]
    assert post(token, "http://localhost").status_code == 303
    assert query(monitor.fleet.path, acknowledged) == [(1,)]

    mistaken = post(token, "http://localhost", start="soon", stop=str(hour(3)), label="crack")
    assert mistaken.status_code == 400 and "is not a time" in mistaken.text and 'value="crack"' in mistaken.text
    assert client.get("/structure?name=mull").status_code == 404
    server = listen(monitor, 0)
    assert server.effective_host == "127.0.0.1"
    with pytest.raises(InputError, match="Choose another with --port"):
        listen(monitor, int(server.effective_port))
    server.close()


def test_exports_keep_formulas_as_text_and_spare_the_data(monitor, command, tmp_path):
    monitor.label(NAME, hour(12), hour(16), LABEL)
    monitor.round()
    command("dashboard", monitor.fleet.path, "-o", tmp_path / "all.csv")
    client = create_app(monitor).test_client()
    served = [client.get("/export.csv", query_string=asked).text for asked in ({}, {"name": NAME})]
    for text in (*served, (tmp_path / "all.csv").read_text(encoding="utf-8")):
        assert {f"'{NAME}", f"'{LABEL}"} <= set(cells(text))
        assert not [cell for cell in cells(text) if cell.startswith(("=", "@", "+"))]
    with pytest.raises(InputError, match="the monitor reads that file or folder"):
        save(monitor.fleet, tmp_path / "mill" / "all.csv")


def test_the_demonstration_runs_twice_and_shows_modes_from_the_default_method(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(demo, "STORIES", {"Canal Street": "a sensor dies"})
    monkeypatch.setattr(demo, "TIMES", demo.TIMES[48:75])
    monkeypatch.setattr(demo, "N_SAMPLES", 4096)
    for _ in range(2):
        demo_fleet.fleet(tmp_path)
        assert re.search("a sensor dies +sensor fault", capsys.readouterr().out)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Simulated data" in page and "mode 1 (Hz)" in page and re.search(r"raw \d\.\d{3}", page)
    with pytest.raises(InputError, match="Choose another folder"):
        demo_fleet.fleet(tmp_path, seed=1)
