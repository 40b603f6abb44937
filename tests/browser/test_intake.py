from playwright.sync_api import expect

from apps.privacy.models import Request
from tests.browser.looking import look

LIST = """Anfragen im April
Art;Kontakt;Telefon;Eingang
Löschung;ada@example.org;;03.04.2025
Löschung;ADA@example.org;;04.04.2025
Auskunft;bob@example.org;4,91511E+11;03.04.2025
"""


def test_an_officer_maps_previews_and_imports_a_list(browse, staff):
    page = browse(staff("privacy-officer"))
    page.goto("/admin/requests/")
    page.get_by_role("link", name="Import").click()
    file = {"name": "list.csv", "mimeType": "text/csv", "buffer": LIST.encode("cp1252")}
    page.get_by_label("CSV or xlsx file").set_input_files(file)
    page.get_by_role("button", name="Read the file").click()
    page.get_by_label("What column B holds").select_option("email")
    page.get_by_label("Order of dates").select_option("dmy")
    page.get_by_label("How identity was checked, where").fill("Signed in")
    page.get_by_role("button", name="Update the preview").click()
    expect(page.get_by_text("1 new + 1 duplicate + 1 error = 3")).to_be_visible()
    look(page, "import-preview")
    page.get_by_role("button", name="Import 1 request").click()
    expect(page.get_by_text("Requests filed: 1")).to_be_visible()
    assert str(Request.objects.get().received_at.date()) == "2025-04-03"
