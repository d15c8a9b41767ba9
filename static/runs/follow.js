// Follows a run over its socket. Every event arrives once and in order, however often the connection drops.
const RUN_DELETED = 4404;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 4000;

/**
 * Calls `onEvent({seq, at, type, step, data})` for each event after the one numbered `after`, and `onState` with
 * "live", "reconnecting" or "deleted". Returns a function that stops following.
 */
export function followRun(runId, { after = 0, onEvent, onState = () => {} }) {
  let socket, timer;
  let wait = FIRST_RETRY_MS;

  function hangUp() {
    clearTimeout(timer);
    if (!socket) return;
    const old = socket;
    old.onmessage = old.onclose = null;
    // Closing a socket that is still connecting is logged as an error.
    old.onopen = () => old.close();
    if (old.readyState === WebSocket.OPEN) old.close();
  }

  function connect() {
    hangUp();
    socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws/runs/${runId}?after=${after}`);
    socket.onopen = () => {
      wait = FIRST_RETRY_MS;
      onState("live");
    };
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      after = event.seq;
      onEvent(event);
    };
    socket.onclose = ({ code }) => {
      if (code === RUN_DELETED) {
        stop();
        return onState("deleted");
      }
      onState("reconnecting");
      timer = setTimeout(connect, wait);
      wait = Math.min(wait * 2, LONGEST_RETRY_MS);
    };
  }

  function stop() {
    removeEventListener("online", connect);
    hangUp();
  }

  // After a change of network the old socket may look open, and never speak again.
  addEventListener("online", connect);
  connect();
  return stop;
}
