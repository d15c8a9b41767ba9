"""The editor in Chromium with 200 nodes, beside the same editor with 5.

python -m tests.benchmarks.canvas
"""

import os
import shutil
import tempfile
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from tests.support.server import Server, prepare_home

TRIES = 7

# From the start of navigation to the first frame after the editor has drawn its graph and is listening.
WATCH_READY = """
window.usable = new Promise(resolve => new MutationObserver(
  () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))
).observe(document, {subtree: true, attributeFilter: ["data-ready"]}));
"""
OPEN_PANEL = """key => new Promise(resolve => {
  const start = performance.now();
  const painted = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
  document.getElementById("panel-content").addEventListener("htmx:afterSwap", painted, {once: true});
  document.querySelector(`[data-key="${key}"] .node-body`).click();
})"""
# The pointer moves once in every frame, so each frame has the node and its edges to redraw.
DRAG = """async () => {
  const body = document.querySelector('[data-key="s1"] .node-body');
  const {x, y} = body.getBoundingClientRect();
  const send = (type, by) => body.dispatchEvent(
    new PointerEvent(type, {bubbles: true, clientX: x + 20 + by, clientY: y + 20 + by / 2})
  );
  send("pointerdown", 0);
  const start = await new Promise(requestAnimationFrame);
  let now;
  for (let frame = 0; frame < 120; frame++) {
    send("pointermove", 10 + 8 * Math.abs(30 - frame % 60));
    now = await new Promise(requestAnimationFrame);
  }
  send("pointerup", 0);
  return 120000 / (now - start);
}"""


def agent_of(count):
    """Chains of agent steps in which every tenth step is a branch. It has no positions, so it is laid out too."""
    steps, edges = [], []
    for n in range(count - 1):
        if n % 10 == 2:
            rule = {"left": "{{topic}}", "op": "contains", "right": str(n)}
            steps.append({"id": f"s{n}", "type": "branch", "paths": [{"name": "a", "when": rule}, {"name": "b"}]})
        else:
            steps.append({"id": f"s{n}", "type": "agent", "prompt": f"Write part {n} about {{{{topic}}}}."})
        if n:
            side = n % 10 == 0
            source = (n // 10 - 1) // 2 * 10 + 2 if side else n - 1
            edges.append({"from": f"s{source}", "to": f"s{n}"} | ({"path": "ab"[side]} if source % 10 == 2 else {}))
    outputs = [{"name": "Answer", "format": "text", "from": "s0"}]
    inputs = [{"name": "topic"}]
    return {"format": 1, "name": "Large", "inputs": inputs, "steps": steps, "edges": edges, "outputs": outputs}


def measure(context, agent_id):
    page = context.new_page()
    page.add_init_script(WATCH_READY)
    page.goto(f"/agents/{agent_id}/edit")
    usable = page.evaluate("usable")
    panel = page.evaluate(OPEN_PANEL, "s3")
    page.get_by_role("button", name="Fit").click()
    frames = page.evaluate(DRAG)
    page.evaluate("import('/static/designer/editor/store.js').then(({store}) => (store.undo(), store.flush()))")
    page.close()
    return usable, frames, panel


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder), prepare_home(Path(folder))).start()
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            context = browser.new_context(base_url=server.url, viewport={"width": 1440, "height": 900})
            context.request.get(server.link, max_redirects=0)
            agents = {count: server.create_agent(agent_of(count)) for count in (5, 200)}
            tries = [{count: measure(context, key) for count, key in agents.items()} for _ in range(TRIES)]
        finally:
            server.stop()
    print(f"Median of {TRIES}, on {os.cpu_count()} cores")
    print("nodes  usable after  dragging  panel opens")
    for count in agents:
        usable, frames, panel = map(median, zip(*(each[count] for each in tries), strict=True))
        print(f"{count:5}  {usable:9.0f} ms  {frames:4.0f} fps  {panel:8.0f} ms")


if __name__ == "__main__":
    main()
