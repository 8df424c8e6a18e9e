"""How the page holds up in headless Chromium: `python -m benchmarks.page [PRESET ...]`.

The server has one core and the browser the others. Build the page first, with `make page`.
"""

import statistics
import sys
import time

from playwright.sync_api import Browser, sync_playwright

from benchmarks.launch import CORES, WORKLOADS, endless, server_on
from nablab.presets import PRESETS
from tests.browser.playground import Playground, launch
from tests.servers import Server, eventually

SPELLS, SECONDS = 9, 4  # with fewer, a shared host's drift outweighs the cost of watching
COUNT_FRAMES = """async (seconds) => {
  const plots = [...document.querySelectorAll(".js-plotly-plot")], redraws = plots.map(() => 0);
  plots.forEach((plot, index) => plot.on("plotly_react", () => redraws[index]++));
  let frames = 0;
  for (const end = performance.now() + 1000 * seconds; performance.now() < end; frames++) {
    await new Promise(requestAnimationFrame);
  }
  return [frames, ...redraws].map((count) => count / seconds);
}"""
TIME_CLICKS = """() => {
  window.slowest = 0;
  new PerformanceObserver((list) => list.getEntries().forEach((event) => {
    if (event.interactionId) window.slowest = Math.max(window.slowest, event.duration);
  })).observe({ type: "event", durationThreshold: 16 });
}"""
TIME_TO_CURVE = """() => {
  window.drawn = new Promise((done) => {
    let clicked;
    addEventListener("pointerup", (event) => (clicked = event.timeStamp), { once: true });
    (function look() {
      const traces = document.querySelector(".js-plotly-plot")?.data;
      const curve = traces?.find((trace) => trace.name === "training");
      if (clicked && curve?.x.length) done(performance.now() - clicked);
      else setTimeout(look, 2);
    })();
  });
}"""


def visit(browser: Browser, server: Server, spec: object = None) -> Playground:
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    return Playground(page, server).open(spec)


def speed(server: Server, run_id: str, seconds: float) -> float:
    before = server.run(run_id)
    time.sleep(seconds)
    after = server.run(run_id)
    return float((after["step"] - before["step"]) / (after["seconds"] - before["seconds"]))


def while_training(browser: Browser, server: Server, name: str) -> None:
    spec = next(preset for preset in PRESETS if preset.id == name).spec.model_dump()
    spec["training"]["steps_per_second"] = None
    playground = visit(browser, server, endless(server, spec))
    page = playground.page
    playground.button("Play").click()
    playground.see_it_move()
    run_id, address = playground.runs()[0]["id"], page.url
    frames, *redraws = page.evaluate(COUNT_FRAMES, SECONDS)
    page.evaluate(TIME_CLICKS)
    for button in ["Increase Learning rate", "Decrease Learning rate", "Presets", "Presets"] * 2:
        playground.button(button).click()
        page.wait_for_timeout(300)
    slowest, watched, alone = page.evaluate("slowest"), [], []
    for _ in range(SPELLS):
        watched.append(speed(server, run_id, SECONDS))
        page.goto("about:blank")
        alone.append(speed(server, run_id, SECONDS))
        page.goto(address)
        playground.see_it_move()
    cost = 1 - statistics.median(watched) / statistics.median(alone)
    charts = ", ".join(f"{rate:.1f}" for rate in redraws)
    print(f"| `{name}` | {frames:.0f} | {charts} | {slowest:.0f} ms | {cost:.1%} |", flush=True)
    page.close()
    server.call("DELETE", f"runs/{run_id}")


def first_points(browser: Browser, server: Server) -> list[float]:
    playground, times = visit(browser, server), []
    for change in ["Increase", "Decrease"] * 5:
        playground.card("layers.0").get_by_role("button", name=f"{change} Units").click()
        eventually(lambda: playground.plot("Cost").count() and not playground.last_step())
        playground.page.wait_for_timeout(400)
        playground.page.evaluate(TIME_TO_CURVE)
        playground.button("Play").click()
        times.append(playground.page.evaluate("drawn"))
        playground.button("Pause").click()
    playground.page.close()
    return times


def opening(browser: Browser, server: Server) -> float:
    training = {"batch_size": 10, "epochs": 5_000_000 // 40}
    server.train(WORKLOADS["tiny"] | {"name": "five million", "training": training})
    page = visit(browser, server).page
    page.get_by_role("link", name="Runs").click()
    page.evaluate(TIME_TO_CURVE)
    page.get_by_text("five million").click()
    return float(page.evaluate("drawn"))


def main() -> None:
    for cores, how in ((CORES, "sharing all cores"), (CORES[:1], "a core each")):
        with server_on(cores) as server, sync_playwright() as playwright:
            times = first_points(launch(playwright), server)
        middle, slowest = statistics.median(times), max(times)
        print(f"Play to first point, {how}: median {middle:.0f} ms, slowest {slowest:.0f} ms")
    with server_on(CORES[:1]) as server, sync_playwright() as playwright:
        browser = launch(playwright)
        print(f"Click to the drawn chart of 5 million steps: {opening(browser, server):.0f} ms\n")
        print(
            "| Flat out | Frames a second | Redraws a second | Slowest click | Cost of watching |"
        )
        print("|---|--:|--:|--:|--:|")
        for name in sys.argv[1:] or ["spiral", "mnist-mlp", "fashion-resnet", "names"]:
            while_training(browser, server, name)


if __name__ == "__main__":
    main()
