"""Drive the editor in a browser as a person would."""

from contextlib import contextmanager

from playwright.sync_api import expect


class Editor:
    def __init__(self, page):
        self.page, self.panel = page, page.locator("#panel")

    def open(self, agent_id):
        self.page.goto(f"/agents/{agent_id}/edit")
        return self.ready()

    def new(self, name):
        self.page.goto("/agents/new")
        self.page.get_by_label("Name", exact=True).fill(name)
        self.press("Open the canvas")
        return self.ready()

    def ready(self):
        self.page.wait_for_selector("#editor[data-ready]")
        return self

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def node(self, key):
        return self.page.locator(f'.node[data-key="{key}"]')

    def select(self, key):
        self.node(key).locator(".node-body").click()

    def field(self, label, within=None):
        return (within or self.panel).get_by_label(label, exact=True)

    def group(self, name):
        return self.panel.get_by_role("group", name=name, exact=True)

    def choose(self, label, option, within=None):
        """The panel is drawn again after a choice, since other settings may depend on it."""
        drawn = self.panel.locator("#panel-settings").element_handle()
        self.field(label, within).select_option(label=option)
        drawn.wait_for_element_state("hidden")

    def pick(self, kind, title=None):
        """Answers the step picker, then names the new step."""
        self.page.locator("#step-picker input").fill(kind)
        self.page.keyboard.press("Enter")
        if title:
            self.name_step(title)

    def name_step(self, title):
        expect(self.field("Step name")).to_be_focused()
        self.page.keyboard.insert_text(title)
        self.page.keyboard.press("Enter")
        expect(self.node(title.lower().replace(" ", "_"))).to_be_attached()

    def drag(self, source, target=None, by=None):
        box = source.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        if target:
            end = target.bounding_box()
            by = (end["x"] + end["width"] / 2 - x, end["y"] + end["height"] / 2 - y)
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x + by[0], y + by[1], steps=3)
        self.page.mouse.up()

    def fall_behind(self, other):
        """The `other` tab saves "Theirs" as memo's prompt, and then this one types "Mine" as assess's."""
        other.select("memo")
        self.select("assess")
        other.field("Prompt").fill("Theirs")
        other.draft()
        self.field("Prompt").fill("Mine")

    @contextmanager
    def holding(self, name):
        """Requests to `edit/NAME` wait until the block ends, as on a slow server."""
        held, holding = [], True
        self.page.route(f"**/edit/{name}", lambda route: held.append(route) if holding else route.fallback())
        yield
        holding = False
        for route in held:
            route.fallback()

    def drawn(self):
        """Waits until the panel has caught up with the draft."""
        expect(self.panel).not_to_have_attribute("aria-busy", "true")

    def draft(self):
        """The server's draft, once the editor says that it is saved."""
        expect(self.page.locator("#save-state")).to_have_attribute("data-status", "saved")
        return self.page.request.get(self.page.locator("#editor").get_attribute("data-draft-url")).json()["document"]

    def steps(self):
        return {step["id"]: step for step in self.draft()["steps"]}

    def edges(self):
        return {(edge["from"], edge["to"], edge.get("path")) for edge in self.draft()["edges"]}
