// The editor's entry. Each module listens for what concerns it; the store and the selection join them.
import "./actions.js";
import "./commands.js";
import "./deliverables.js";
import { recover } from "./recovery.js";
import "./references.js";
import "./requests.js";
import { selection } from "./selection.js";
import { editor, graph } from "./server.js";

recover();
if (location.hash) selection.open(new URLSearchParams(`key=${location.hash.slice(1)}`).get("key"));
else if (!graph.isOutline) graph.viewport.frame.focus({ focusVisible: false });
editor.dataset.ready = "";
