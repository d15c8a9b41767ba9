// The editor's entry. Each module listens for what concerns it; the store and the selection join them.
import { toast } from "../../js/toasts.js";
import "./actions.js";
import "./commands.js";
import "./references.js";
import { selection } from "./selection.js";
import { editor, graph } from "./server.js";
import { store } from "./store.js";

if (store.autosave.recover()) toast("Your last changes had not reached Branchline. They are back.");
if (location.hash) selection.open(new URLSearchParams(`key=${location.hash.slice(1)}`).get("key"));
else if (!graph.isOutline) graph.viewport.frame.focus({ focusVisible: false });
editor.dataset.ready = "";
