"""Times in a real browser, against a server in a process of its own."""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.inputs import rows
from benchmarks.measuring import megabytes, server, show
from chatbot.saved import GALLERY, dump_chat, load_chat

# Runs `action`, and gives the milliseconds until each selector first matches changed content.
UNTIL = """async ([action, selectors]) => {
  const read = (query) => [...document.querySelectorAll(query)].map((e) => e.textContent).join("");
  const before = selectors.map(read), start = performance.now(), times = [];
  document.querySelector(action).click();
  for (const [i, selector] of selectors.entries()) {
    while (read(selector) === before[i]) await new Promise((done) => setTimeout(done, 15));
    times.push(performance.now() - start);
  }
  return times;
}"""


def page():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1440, "height": 900})
        start = time.perf_counter()
        with server(folder) as (url, process):
            listening = time.perf_counter() - start
            tab.goto(url)
            tab.wait_for_selector(".welcome")
            show(
                "warm start: listening, page drawn",
                f"{listening:.1f} s, {time.perf_counter() - start:.1f} s",
            )
            turns = []
            for row in [row for row in rows("turns") if len(row["history"]) == 1][-6:]:
                tab.fill("#message textarea", row["history"][0])
                turns.append(tab.evaluate(UNTIL, ["#send", [".drafts li", "#panel-chat .bot"]]))
                time.sleep(1.5)
            first, whole = (median(column) / 1000 for column in zip(*turns, strict=True))
            show("on the page: first words, the reply", f"{first:.2f} s, {whole:.2f} s")

            chat = Path(folder, "chat.json")
            chat.write_text(dump_chat((load_chat(GALLERY) * 9)[:50]), encoding="utf-8")
            tab.get_by_role("tab", name="Save").click()
            tab.locator("input[type=file]").last.set_input_files(chat)
            tab.wait_for_selector(".notice")
            tab.get_by_role("tab", name="Attribution").click()
            swaps = []
            for name in ("max-pmi", "fused-pcmi") * 4:
                time.sleep(0.7)
                swaps += tab.evaluate(
                    UNTIL, [f"#strategy input[value={name}]", ["#panel-attribution .xtick"]]
                )
            show("a strategy swap in a chat of 50 turns, plot included", f"{median(swaps):.0f} ms")
            [word] = tab.evaluate(UNTIL, [".askable [data-word='12']", [".views"]])
            show("explaining a word", f"{word / 1000:.2f} s")
            if sys.platform == "linux":
                show(
                    "the server's memory: now, at its peak",
                    f"{megabytes(process)} MB, {megabytes(process, 'VmHWM')} MB",
                )
